// Runs the SDK's webpack on the configuration that waf wrote, without starting it each time.
// The argument is a socket's descriptor. A request is a line of JSON; the answer 0 is success.
const net = require('net');
const path = require('path');
const readline = require('readline');
const webpack = require('webpack');

const socket = new net.Socket({fd: Number(process.argv[2])});

readline.createInterface({input: socket}).on('line', (line) => {
  const {root, config} = JSON.parse(line);
  const file = path.resolve(root, config);
  process.chdir(root);
  delete require.cache[file];
  const options = require(file);
  // As webpack's own command line does.
  options.context = root;
  options.output.path = path.resolve(options.output.path);
  // The plugin that turns errors into an exit code would leave a listener behind at each run.
  const listeners = process.listeners('beforeExit');
  webpack(options, (error, stats) => {
    process.listeners('beforeExit').filter((item) => !listeners.includes(item))
      .forEach((item) => process.removeListener('beforeExit', item));
    socket.write(error || stats.hasErrors() ? '1\n' : '0\n');
  });
}).on('close', () => process.exit(0));
