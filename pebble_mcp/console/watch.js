// The Watch page: it follows the picture and the panels, and sends the person's steps in order.

const LONG_PRESS_MS = 500;
const SWIPE_PIXELS = 24;
const KEYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "back", ArrowRight: "select" };

const page = document.querySelector("#watch");
const { platform, running, csrf } = page.dataset;
const canvas = page.querySelector("canvas");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function get(path, query = {}) {
  const response = await fetch(`watch/${path}?${new URLSearchParams({ platform, ...query })}`);
  if (response.status === 401) location.reload();
  return response;
}

async function forever(round, pause) {
  for (;;) {
    let live = false;
    if (!document.hidden) live = await round().catch(() => false);
    if (pause || !live) await sleep(pause || 500);
  }
}

let shownFrame = "";
async function followPicture() {
  const response = await get("frame", { after: shownFrame }).catch(() => null);
  page.querySelector("#lost").hidden = Boolean(response?.ok);
  if (response?.status === 200) {
    const picture = await createImageBitmap(await response.blob());
    canvas.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    shownFrame = canvas.dataset.frame = response.headers.get("X-Frame");
  }
  return response?.ok;
}

const shownPanels = {};
async function followPanels() {
  const state = await (await get("state")).json();
  if (state.running !== running && !page.querySelector("form.sent")) location.reload();
  for (const [name, html] of Object.entries(state.panels)) {
    if (shownPanels[name] === html) continue;
    const panel = document.getElementById(name);
    const atEnd = panel.scrollHeight - panel.scrollTop - panel.clientHeight < 30;
    // The server's templates have escaped every value in it.
    panel.innerHTML = shownPanels[name] = html;
    if (atEnd) panel.scrollTop = panel.scrollHeight;
  }
}

function say(text, failed = false) {
  const status = page.querySelector("#said");
  status.textContent = text;
  status.classList.toggle("failed", failed);
}

let queue = Promise.resolve();
function send(path, fields = {}) {
  queue = queue.then(async () => {
    const waiting = setTimeout(say, 2500, "Working, or waiting for the agent to finish…");
    try {
      const body = new URLSearchParams({ platform, csrf, ...fields });
      const reply = await (await fetch(`watch/${path}`, { method: "POST", body })).json();
      if (reply.error) say(`${reply.error} ${reply.why} ${reply.next}`, true);
      else say(reply.message ?? "", reply.failed);
      await followPanels();
    } catch {
      say("The console's server did not answer.", true);
    }
    clearTimeout(waiting);
  });
}

const step = (line) => send("step", { step: line });

function press(button, heldMs) {
  const ms = Math.min(Math.round(heldMs / 100) * 100, 30000);
  step(heldMs < LONG_PRESS_MS ? `press ${button}` : `longpress ${button} ${ms}`);
}

function point(event) {
  const box = canvas.getBoundingClientRect();
  const scale = (offset, shown, size) => Math.min(size - 1, Math.floor((offset * size) / shown));
  return [
    scale(event.clientX - box.left, box.width, canvas.width),
    scale(event.clientY - box.top, box.height, canvas.height),
  ];
}

function listenForTouch() {
  let start = null;
  canvas.addEventListener("pointerdown", (event) => {
    start = point(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [dx, dy] = point(event).map((value, axis) => value - start[axis]);
    if (Math.hypot(dx, dy) < SWIPE_PIXELS) step(`touch ${start.join(" ")}`);
    else if (Math.abs(dx) > Math.abs(dy)) step(`swipe ${dx < 0 ? "left" : "right"}`);
    else step(`swipe ${dy < 0 ? "up" : "down"}`);
    start = null;
  });
}

function listenForInput() {
  let downAt = 0;
  page.addEventListener("pointerdown", (event) => (downAt = event.timeStamp));
  page.addEventListener("contextmenu", (event) => {
    if (event.target.dataset.button) event.preventDefault();
  });
  page.addEventListener("click", (event) => {
    const { button, send: path, ...fields } = event.target.closest("button")?.dataset ?? {};
    // A click by keyboard has no detail, and no pointer that went down.
    if (button) press(button, event.shiftKey ? 1000 : event.detail ? event.timeStamp - downAt : 0);
    if (path) send(path, fields);
  });
  document.addEventListener("keydown", (event) => {
    const elsewhere = event.target.matches("input, select, .panel");
    if (!KEYS[event.key] || elsewhere || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    if (!event.repeat) press(KEYS[event.key], event.shiftKey ? 1000 : 0);
  });
  if ("touch" in canvas.dataset) listenForTouch();
}

page.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("step" in form.dataset)) return form.classList.add("sent");
  event.preventDefault();
  step([form.dataset.step, ...new FormData(form).values()].join(" ").trim());
});

if (canvas) forever(followPicture, 0);
if (canvas && !("readOnly" in page.dataset)) listenForInput();
forever(followPanels, 700);
