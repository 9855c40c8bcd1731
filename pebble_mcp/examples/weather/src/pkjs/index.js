// The settings page. A real face would also fetch the weather here; flows inject it instead.
function choice(label, fahrenheit) {
  var answer = encodeURIComponent(JSON.stringify({ fahrenheit: fahrenheit }));
  return '<p><a href="pebblejs://close#' + answer + '">' + label + '</a></p>';
}

Pebble.addEventListener('showConfiguration', function () {
  var page = '<h1>Units</h1>' + choice('Celsius', false) + choice('Fahrenheit', true);
  Pebble.openURL('data:text/html,' + encodeURIComponent(page));
});

Pebble.addEventListener('webviewclosed', function (event) {
  if (event.response) {
    // The phone app has decoded it already; `pebble emu-app-config` has not.
    var text = event.response;
    var settings = JSON.parse(text.charAt(0) === '{' ? text : decodeURIComponent(text));
    Pebble.sendAppMessage({ FAHRENHEIT: settings.fahrenheit ? 1 : 0 });
  }
});
