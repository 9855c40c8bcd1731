// Asks the server for the companion's state. The address comes from the console's Tokens page.
var MOODS = ['content', 'purring', 'blushing', 'smug', 'sleepy', 'worried', 'lonely'];
var OUTFITS = ['Everyday Scarf', 'Raincoat', 'Oversized Sleepy Hoodie', 'Cyber Maid'];
var EVERY_MS = 15 * 60 * 1000;

function show(text) {
  var state = {};
  try {
    state = JSON.parse(text) || {};
  } catch (error) {
    console.log('The answer is not JSON');
  }
  var mood = MOODS.indexOf(state.mood);
  if (mood < 0) {
    Pebble.sendAppMessage({ CAPTION: 'No news' });
    return;
  }
  var outfit = Math.max(OUTFITS.indexOf(state.outfit), 0);
  Pebble.sendAppMessage({ MOOD: mood, OUTFIT: outfit, CAPTION: state.mood });
}

function refresh() {
  var address = localStorage.getItem('address');
  if (!/^https?:\/\//.test(address)) {
    Pebble.sendAppMessage({ CAPTION: 'See settings' });
    return;
  }
  var request = new XMLHttpRequest();
  request.onload = function () { show(request.responseText); };
  request.onerror = request.ontimeout = function () { show('{}'); };
  request.open('GET', address);
  request.timeout = 15000;
  request.send();
}

Pebble.addEventListener('ready', function () {
  refresh();
  setInterval(refresh, EVERY_MS);
});

Pebble.addEventListener('showConfiguration', function () {
  var page = '<meta name="viewport" content="width=device-width"><h1>Companion</h1>' +
    '<label>Address <input id="address" type="url"></label> <button onclick="location = ' +
    "'pebblejs://close#' + encodeURIComponent(JSON.stringify({ address: address.value }))" +
    '">Save</button>';
  Pebble.openURL('data:text/html,' + encodeURIComponent(page));
});

Pebble.addEventListener('webviewclosed', function (event) {
  var text = event.response;
  if (text) {
    // The phone app has decoded it already; `pebble emu-app-config` has not.
    var settings = JSON.parse(text.charAt(0) === '{' ? text : decodeURIComponent(text));
    localStorage.setItem('address', String(settings.address).trim());
    refresh();
  }
});
