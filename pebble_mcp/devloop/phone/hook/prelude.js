// Runs in the app's engine before the app. `native` is the hook's Python, and takes and gives JSON.
(function (native) {
  'use strict';
  const stringify = JSON.stringify, parse = JSON.parse;
  const host = (...request) => parse(native(stringify(request)));
  const phone = { task: null, json: (value) => stringify(value).substring(0) };
  Object.defineProperty(globalThis, '__phone', { value: phone });

  // Errors

  // pypkjs 3 passes each argument through this, and half an emoji would end the JavaScript.
  const flatten = globalThis.__pypkjs_flat;
  if (flatten) {
    globalThis.__pypkjs_flat = (it) => flatten(typeof it === 'string' ? it.toWellFormed() : it);
  }

  // As text, which is all that both bindings pass on whole.
  function readable(thrown) {
    if (thrown instanceof Error) {
      const frames = String(thrown.stack).split('\n').filter((line) => /^\s+at /.test(line));
      return [String(thrown), ...frames].join('\n').toWellFormed();
    }
    let text = thrown;
    try { text = (typeof thrown === 'object' && stringify(thrown)) || thrown; } catch (_) {}
    return 'Uncaught ' + String(text).toWellFormed();
  }

  // Every callback is called through this.
  phone.guard = function (callback, ...args) {
    try {
      const result = callback.apply(this, args);
      return result instanceof Promise ? track(result) : result;
    } catch (thrown) {
      throw readable(thrown);
    }
  };

  // A throw inside `then` or an async function is a rejection, which neither engine reports.
  const then = Promise.prototype.then, tracked = new WeakSet(), rejections = [];
  function track(promise) {
    if (tracked.has(promise)) return promise;
    const state = { handled: false }, constructor = promise.constructor;
    tracked.add(promise);
    then.call(promise, undefined, (reason) => {
      state.reason = reason;
      if (!state.handled) { rejections.push(state); host('rejected'); }
    });
    // `then`, `catch` and `await` all read this property.
    Reflect.defineProperty(promise, 'constructor', {
      configurable: true,
      get() { state.handled = true; return constructor; },
    });
    return promise;
  }
  Promise.prototype.then = function (ok, failed) { return track(then.call(this, ok, failed)); };
  phone.reportRejections = () => {
    const state = rejections.shift();
    if (!state.handled) throw readable(state.reason);
  };

  // The clock

  const Native = Date, proto = Native.prototype, real = {};
  for (const name of Object.getOwnPropertyNames(proto)) real[name] = proto[name];
  const zoned = () => host('zone') !== null;
  const offsetAt = (ms) => (isNaN(ms) ? NaN : host('offset', ms));
  const wallOf = (date) => new Native(real.getTime.call(date) + offsetAt(real.getTime.call(date)));
  // A wall time that occurs twice, or not at all, takes the offset from before the change.
  function fromWall(wall) {
    const before = offsetAt(wall - 864e5), after = offsetAt(wall + 864e5);
    const fits = (offset) => offsetAt(wall - offset) === offset;
    return wall - (fits(before) || !fits(after) ? before : after);
  }
  const hostWall = (ms) => ms - real.getTimezoneOffset.call(new Native(ms)) * 6e4;
  function parseDate(text) {
    text = String(text).trim();
    const ms = Native.parse(text);
    const absolute = /^[\d-]+$|\dZ$|\b(GMT|UTC?|[ECMP][SD]T)\b|:\d\d(\.\d+)? ?[+-]\d\d/i.test(text);
    return absolute || !zoned() ? ms : fromWall(hostWall(ms));
  }
  Native.now = () => Math.floor(host('now'));
  globalThis.Date = proto.constructor = new Proxy(Native, {
    apply: () => new Native(Native.now()).toString(),
    get: (target, name) => (name === 'parse' ? parseDate : target[name]),
    construct(target, args, kind) {
      if (args.length === 0) args = [Native.now()];
      else if (args.length > 1 && zoned()) args = [fromWall(Native.UTC(...args))];
      else if (args.length === 1 && typeof args[0] === 'string') args = [parseDate(args[0])];
      return Reflect.construct(target, args, kind);
    },
  });
  function inZone(name, method) {
    proto[name] = function (...args) {
      return (zoned() ? method : real[name]).apply(this, args);
    };
  }
  for (const part of 'FullYear Month Date Day Hours Minutes Seconds Milliseconds'.split(' ')) {
    inZone('get' + part, function () { return real['getUTC' + part].call(wallOf(this)); });
    if (part === 'Day') continue;
    inZone('set' + part, function (...args) {
      return real.setTime.call(this, fromWall(real['setUTC' + part].apply(wallOf(this), args)));
    });
  }
  inZone('getYear', function () { return this.getFullYear() - 1900; });
  inZone('getTimezoneOffset', function () { return 0 - offsetAt(+this) / 6e4; });
  function texts(date) {
    const [day, number, month, year, time] = real.toUTCString.call(wallOf(date)).split(/,? /);
    const minutes = Math.trunc(offsetAt(+date) / 6e4), size = Math.abs(minutes);
    const offset = String(Math.floor(size / 60) * 100 + (size % 60)).padStart(4, '0');
    return [`${day} ${month} ${number} ${year}`, `${time} GMT${minutes < 0 ? '-' : '+'}${offset}`];
  }
  const formats = { toString: [0, 2], toDateString: [0, 1], toTimeString: [1, 2] };
  for (const [name, range] of Object.entries(formats)) {
    inZone(name, function () {
      return isNaN(this) ? 'Invalid Date' : texts(this).slice(...range).join(' ');
    });
  }
  for (const name of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) {
    inZone(name, function (locale, options) {
      if (typeof Intl !== 'undefined') {
        if (options && options.timeZone) return real[name].call(this, locale, options);
        return real[name].call(wallOf(this), locale, { ...options, timeZone: 'UTC' });
      }
      const wall = +wallOf(this);
      return real[name].call(new Native(2 * wall - hostWall(2 * wall - hostWall(wall))));
    });
  }
  const began = host('elapsed');
  globalThis.performance = { now: () => host('elapsed') - began };

  // The position

  const geolocation = navigator.geolocation, lookUp = geolocation.getCurrentPosition;
  const askers = new Map();
  let lastNumber = 0;
  function ask(number) {
    const { failed, options } = askers.get(number), handled = typeof failed === 'function';
    const timeout = options && options.timeout >= 0 ? Number(options.timeout) : null;
    if (host('locate', number, timeout, handled)) return;
    const found = (position) => {
      const place = position ? [position.coords.latitude, position.coords.longitude] : null;
      phone.located(number, host('lookedUp', place, handled));
    };
    lookUp(found, () => found(null));
  }
  const asker = (watching) => (ok, failed, options) => {
    const number = ++lastNumber;
    askers.set(number, { ok, failed, options, watching });
    ask(number);
    return watching ? number : undefined;
  };
  geolocation.getCurrentPosition = asker(false);
  geolocation.watchPosition = asker(true);
  geolocation.clearWatch = (number) => { askers.delete(number); };
  phone.located = (number, result) => {
    const { ok, failed, watching } = askers.get(number) || {};
    if (!watching) askers.delete(number);
    const callback = result.coords ? ok : failed;
    if (typeof callback === 'function') phone.guard.call(undefined, callback, result);
  };
  phone.moved = () => { for (const number of [...askers.keys()]) ask(number); };
})
