// A view's line to its page: answers the kernel's pings, passes on keys, and keeps a Stop button on the screen.

function render({ model, el }) {
  const listening = new AbortController();
  const listen = (target, type, handler) =>
    target.addEventListener(type, handler, { signal: listening.signal, capture: true });
  const view = (event) => el.parentElement?.contains(event.target);
  let inside = false;

  // Messages, unlike timers, are not slowed down in a background tab.
  model.on("msg:custom", ({ ping }) => model.send({ event: "echo", ping }));
  listen(window, "pagehide", () => model.send({ event: "gone" }));
  listen(window, "pointerover", (event) => {
    if (view(event) && !inside) model.send({ event: "shown" });
    inside = view(event);
  });

  // A click anywhere in the view gives it the keyboard, even on a button that is about to be disabled.
  listen(window, "click", (event) => {
    if (!view(event) || !model.get("hotkeys").length || event.target.matches("input, select")) return;
    el.parentElement.tabIndex = -1;
    el.parentElement.focus({ preventScroll: true });
  });
  listen(window, "keydown", (event) => {
    const key = event.key.toLowerCase();
    const typing = event.target.matches("input[type=text], input[type=number]") && key !== "escape";
    if (!view(event) || typing || event.ctrlKey || event.metaKey || !model.get("hotkeys").includes(key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) model.send({ event: "key", key });
  });

  // When scrolling or another tab hides the view's own Stop, this one lies over the whole of JupyterLab.
  const stop = Object.assign(document.createElement("button"), {
    className: "tp-floating-stop",
    textContent: "Stop the arm",
  });
  stop.onpointerdown = stop.onclick = () => model.send({ event: "key", key: "escape" });
  const sight = new IntersectionObserver((changes) => (stop.hidden = changes.at(-1).intersectionRatio > 0.9), {
    threshold: 0.9,
  });
  function float() {
    if (!model.get("armed")) return stop.remove();
    document.body.append(stop);
    const own = el.parentElement?.querySelector(".tp-stop");
    if (own) sight.observe(own);
  }
  model.on("change:armed", float);
  float();

  model.send({ event: "shown" });
  return () => {
    listening.abort();
    sight.disconnect();
    stop.remove();
    model.send({ event: "gone" });
  };
}

export default { render };
