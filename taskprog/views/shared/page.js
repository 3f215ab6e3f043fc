// A view's line to Python: answers pings, says when the picture is old, passes on keys, and keeps Stop on the screen.

const STALE = 2000; // Milliseconds without an awaited word from Python, after which the picture counts as old.
const WIDGET = "application/vnd.jupyter.widget-view+json";
const FIELDS = "input, select, textarea, [contenteditable=true]";
const CONTROLS = "button, input, select, [role=tab], .slider-container";
const TYPED = "input[type=text], input[type=number], textarea, [contenteditable=true]";

/** Echoes pings, and greys the view under a warning while Python owes it a word. Returns a function that asks for one. */
function watchKernel({ model, el, view, ended, send, signal }) {
  let owed = model.get("live") ? performance.now() : Infinity; // since when
  let asked = 0;
  const warning = Object.assign(el.appendChild(document.createElement("div")), { className: "tp-old", role: "alert" });

  function check() {
    const silence = performance.now() - owed;
    const old = ended() || silence > STALE;
    view()?.classList.toggle("tp-stale", old);
    warning.hidden = !old;
    if (ended()) warning.textContent = "Not live: the kernel was restarted. Run this cell again.";
    else if (old) {
      const seconds = Math.round(silence / 1000);
      warning.textContent = `Not live: no news from Python for ${seconds} s. The kernel is busy, gone or out of reach.`;
      if (performance.now() - asked > STALE) ask("hello");
    }
  }
  function ask(event) {
    asked = performance.now();
    owed = Math.min(owed, asked);
    send({ event });
  }

  // Messages, unlike timers, are not slowed down in a background tab.
  model.on("msg:custom", ({ ping, age }) => {
    send({ event: "echo", ping });
    owed = model.get("live") ? performance.now() - 1000 * age : Infinity;
    check();
  });
  const timer = setInterval(check, STALE / 4);
  signal.addEventListener("abort", () => clearInterval(timer));
  check();
  return ask;
}

/** Gives the view its hotkeys, keeps plain keys from JupyterLab's commands, and lets a double click act once. */
function takeInput({ model, view, send, listen }) {
  const inside = (event) => view()?.contains(event.target);

  listen("click", (event) => {
    if (!inside(event)) return;
    if (event.detail > 1 && event.target.closest(".widget-button:not(.tp-repeat, .tp-stop)")) event.stopPropagation();
    const row = event.target.closest("tr[data-row]");
    if (row) send({ event: "row", row: Number(row.dataset.row) });
    if (!model.get("hotkeys").length || event.target.closest(FIELDS)) return;
    // The view takes the keyboard, since the button that was clicked may be about to be disabled.
    view().tabIndex = -1;
    view().focus({ preventScroll: true });
  });

  listen("keydown", (event) => {
    const key = event.key?.toLowerCase();
    // Escape stops an enabled arm from anywhere, with any modifier, and goes on to do its usual job as well.
    if (key === "escape" && model.get("armed")) return send({ event: "key", key });
    if (!inside(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key?.length === 1) event.stopPropagation();
    if (!model.get("hotkeys").includes(key) || (event.target.closest(TYPED) && key !== "escape")) return;
    event.preventDefault();
    if (!event.repeat) send({ event: "key", key });
  });
}

/** While the arm is enabled and scrolling, another tab or a dialog hides the view's own Stop, lays one over JupyterLab. */
function floatStop({ model, view, ended, send, listen, signal }) {
  const stop = Object.assign(document.createElement("button"), {
    className: "tp-floating-stop",
    textContent: "Stop the arm",
  });
  stop.onpointerdown = stop.onclick = () => send({ event: "key", key: "stop" });
  let inSight = false;
  const update = () => (stop.hidden = inSight && !document.querySelector(".jp-Dialog"));
  const sight = new IntersectionObserver((changes) => update((inSight = changes.at(-1).intersectionRatio > 0.9)), {
    threshold: 0.9,
  });
  const dialogs = new MutationObserver(update);
  dialogs.observe(document.body, { childList: true });

  // A dialog's backdrop takes every click, but the view's own Stop shows through it, and is what a hand goes for.
  listen("pointerdown", ({ target, clientX, clientY }) => {
    const own = view()?.querySelector(".tp-stop");
    if (!own || !model.get("armed") || !target.closest?.(".jp-Dialog")) return;
    if (document.elementsFromPoint(clientX, clientY).includes(own)) send({ event: "key", key: "stop" });
  });
  function float() {
    if (!model.get("armed") || ended()) return stop.remove();
    document.body.append(stop);
    const own = view()?.querySelector(".tp-stop");
    if (own) sight.observe(own);
  }
  model.on("change:armed", float);
  model.on("comm_live_update", () => setTimeout(float));
  signal.addEventListener("abort", () => (sight.disconnect(), dialogs.disconnect(), stop.remove()));
  float();
}

/** A notice floats, so that it is in sight and shifts nothing. This lifts it to a height at which it covers no control. */
function placeNotice({ view, signal }) {
  let placed = "";
  function place() {
    const notice = view()?.querySelector(":scope > .tp-notices");
    if (!notice) return;
    const words = notice.offsetParent ? notice.textContent : "";
    if (words !== placed) Object.assign(notice.style, { position: "", bottom: "", maxWidth: "" });
    placed = words;
    if (!words || notice.style.position) return;
    const controls = [...view().querySelectorAll(CONTROLS), ...document.querySelectorAll(".tp-floating-stop")];
    const boxes = controls.filter((each) => !notice.contains(each)).map((each) => each.getBoundingClientRect());
    function covers() {
      const { left, right, top, bottom } = notice.getBoundingClientRect();
      return boxes.some((box) => box.left < right && box.right > left && box.top < bottom && box.bottom > top);
    }
    if (!covers()) return;
    const room = notice.closest(".jp-WindowedPanel-outer")?.clientHeight ?? innerHeight;
    for (const maxWidth of ["", "max(48%, 300px)"]) {
      notice.style.maxWidth = maxWidth;
      for (let height = 6; height + notice.offsetHeight < room; height += 12) {
        notice.style.bottom = `${height}px`;
        if (!covers()) return;
      }
    }
    Object.assign(notice.style, { position: "static", maxWidth: "" });
    notice.scrollIntoView({ block: "nearest" });
  }
  const timer = setInterval(place, 100);
  signal.addEventListener("abort", () => clearInterval(timer));
}

let rendered = false;

// When a notebook is opened again, JupyterLab waits two seconds for an output's model. One that comes in just then is
// reported as "model not found", and is never looked for again. So the model, once it is here, asks for another try.
function initialize({ model }) {
  let looks = 10;
  const timer = setInterval(() => {
    if (rendered || !looks--) return clearInterval(timer);
    [...(model.widget_manager?.context?.model.cells ?? [])].forEach(({ outputs }, index) => {
      const shown = document.querySelectorAll(`.jp-Cell[data-windowed-list-index="${index}"] .jp-OutputArea-output`);
      if (![...shown].some((node) => node.textContent.endsWith("model not found"))) return;
      for (let i = 0; i < outputs?.length; i++) {
        if (outputs.get(i).data[WIDGET]?.model_id === model.get("root")) outputs.get(i).setData({});
      }
    });
  }, 1000);
}

function render({ model, el }) {
  rendered = true;
  const life = new AbortController();
  const signal = life.signal;
  const page = Math.random(); // Tells this copy of the view from one in another tab.
  let left = false;
  function send(message) {
    if (left) return;
    try {
      model.send({ ...message, page });
    } catch {
      // The line is down. The view says so, and an arm stops by itself.
    }
  }
  function leave() {
    send({ event: "gone" });
    left = true;
  }
  const listen = (type, handler) => window.addEventListener(type, handler, { signal, capture: true });
  const view = () => el.parentElement;
  const ended = () => view()?.classList.contains("jupyter-widgets-disconnected");
  const parts = { model, el, view, ended, send, listen, signal };

  // Closing the notebook's tab ends its session, then cuts the line, and only then removes the view.
  const session = model.widget_manager?.context?.sessionContext;
  session?.disposed.connect(leave);
  listen("pagehide", leave);
  const ask = watchKernel(parts);
  takeInput(parts);
  floatStop(parts);
  placeNotice(parts);

  let inside = false;
  listen("pointerover", (event) => {
    const was = inside;
    inside = view()?.contains(event.target);
    if (inside && !was) ask("shown");
  });
  ask("shown");
  return () => {
    leave();
    session?.disposed.disconnect(leave);
    life.abort();
  };
}

export default { initialize, render };
