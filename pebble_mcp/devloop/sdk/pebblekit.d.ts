// PebbleKit JS, for pebble_api. The SDK has no declarations of it, so these were written from what
// pypkjs 3.0.0, the emulator's phone, provides.

/** The global of the phone-side code in src/pkjs/index.js, which runs while its app is open. */
interface Pebble {
  /** Listen for "ready", which comes once at the launch. Nothing can be sent before it. */
  addEventListener(type: "ready", listener: () => void): void;
  /** "appmessage": receive a message from the watch. The payload has its values by key. */
  addEventListener(type: "appmessage", listener: (event: { payload: Message }) => void): void;
  /** "showConfiguration": the user has asked for the settings page. Call Pebble.openURL. The app
   * needs the capability "configurable". */
  addEventListener(type: "showConfiguration", listener: () => void): void;
  /** "webviewclosed": the settings page has closed. The response is the URL-encoded text after
   * its return address, and is empty if the user cancelled. */
  addEventListener(type: "webviewclosed", listener: (event: { response: string }) => void): void;
  /** Stop listening for an event. */
  removeEventListener(type: string, listener: Function): void;
  /** Send a message to the watch, which must have called app_message_open with an inbox that is
   * large enough. Send the next one from `success`. */
  sendAppMessage(message: Message, success?: (event) => void, failure?: (event) => void): void;
  /** Show the settings page, from the listener for "showConfiguration". */
  openURL(url: string): void;
  /** Show a notification on the watch. */
  showSimpleNotificationOnPebble(title: string, body: string): void;
  /** The connected watch's platform, model, language and firmware version. */
  getActiveWatchInfo(): WatchInfo;
  /** An identifier of the user's account, the same on all of their watches. */
  getAccountToken(): string;
  /** An identifier of this watch, for this app. */
  getWatchToken(): string;
  /** The token with which a server sends timeline pins to this user. */
  getTimelineToken(success: (token: string) => void, failure: (error: string) => void): void;
  /** Have the user receive the timeline pins that are shared under a topic. */
  timelineSubscribe(topic: string, success: () => void, failure: (error: string) => void): void;
  /** Stop receiving a topic's timeline pins. */
  timelineUnsubscribe(topic: string, success: () => void, failure: (error: string) => void): void;
  /** List the user's timeline topics. */
  timelineSubscriptions(success: (topics: string[]) => void, failure: (error: string) => void): void;
  /** Put a pin in the timeline without a server, or update the one with its id. Older phone apps
   * lack this, so test for it. */
  insertTimelinePin(pin: object | string): void;
  /** Remove a pin that insertTimelinePin has put in the timeline. */
  deleteTimelinePin(id: string): void;
  /** Replace the app's glance, its subtitle and icon in the launcher. */
  appGlanceReload(slices: Slice[], success: Function, failure: Function): void;
}

/** An AppMessage. Keys are the names in package.json's messageKeys, or numbers. A number goes as
 * an int32, so its fraction is lost; an array goes as bytes from 0 to 255. */
type Message = { [key: string]: number | string | boolean | number[] };

/** What Pebble.getActiveWatchInfo gives. */
type WatchInfo = {
  platform: string;
  model: string;
  language: string;
  firmware: { major: number; minor: number; patch: number; suffix: string };
};

/** One state of an app glance. A time given as text must have its zone. */
type Slice = {
  layout: { icon?: string; subtitleTemplateString?: string };
  expirationTime?: Date | string;
};

/** Fetch from the web: an HTTP request, such as for the weather. Flows answer it with `http`. */
class XMLHttpRequest {
  /** Begin an HTTP request. */
  open(method: string, url: string, async?: boolean): void;
  /** After open, and before send. */
  setRequestHeader(name: string, value: string): void;
  /** Start the request. */
  send(body?: string): void;
  abort(): void;
  getResponseHeader(name: string): string | null;
  /** Called for any answer, 404 and 503 too, so look at the status. */
  onload: () => void;
  /** Called when no answer came, as when the phone is offline. */
  onerror: () => void;
  /** Called when `timeout` has passed. */
  ontimeout: () => void;
  /** In milliseconds. 0, the default, waits for ever. */
  timeout: number;
  status: number;
  responseText: string;
  responseType: "" | "text" | "json" | "arraybuffer";
  response: any;
}

/** navigator.geolocation, the phone's position. The app needs the capability "location". Flows
 * set it with `location`. */
interface geolocation {
  /** Get the location once, from GPS or the network. Times are in milliseconds. */
  getCurrentPosition(
    success: (position: { coords: { latitude: number; longitude: number } }) => void,
    failure?: (error: { code: number; message: string }) => void,
    options?: { timeout?: number; maximumAge?: number; enableHighAccuracy?: boolean }): void;
  /** Follow the location as it changes. */
  watchPosition(success: Function, failure?: Function, options?: object): number;
  clearWatch(id: number): void;
}

/** Save text on the phone between launches, for this app alone. Flows fill it with `storage`. */
interface localStorage {
  /** Read a stored value. */
  getItem(key: string): string | null;
  /** Store a value. It is kept as text, so use JSON.stringify for objects. */
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
  clear(): void;
}

/** A connection that stays open. */
class WebSocket {
  constructor(url: string, protocols?: string | string[]);
  send(data: string | ArrayBuffer): void;
  close(code?: number, reason?: string): void;
  onopen: () => void;
  onmessage: (event: { data: string | ArrayBuffer }) => void;
  onerror: () => void;
  onclose: (event: { code: number; reason: string }) => void;
}

/** A timer: call a function later, once. Timers end when the app closes. */
function setTimeout(callback: () => void, milliseconds: number): number;
/** A timer that repeats. */
function setInterval(callback: () => void, milliseconds: number): number;
function clearTimeout(id: number): void;
function clearInterval(id: number): void;

interface console {
  /** Print a line to the log, where it starts with `pkjs>`. */
  log(...values: any[]): void;
}
