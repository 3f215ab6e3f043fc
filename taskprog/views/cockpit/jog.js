// A row for each joint: buttons that jog it while they are held, by pointer or key, and a slider that shows or guides its angle.

const REPEAT = 100; // Milliseconds between jog messages. The arm stops by itself 300 ms after the last.

function render({ model, el }) {
  let timer = null;
  function release() {
    if (timer === null) return;
    clearInterval(timer);
    timer = null;
    model.send({ joint: 0, direction: 0 });
  }
  const add = (tag, properties) => el.appendChild(Object.assign(document.createElement(tag), properties));

  function button(joint, direction) {
    const jog = () => model.send({ joint, direction });
    function press() {
      jog();
      timer = setInterval(jog, REPEAT);
    }
    return add("button", {
      className: "jupyter-button",
      textContent: direction < 0 ? "−" : "+",
      ariaLabel: `Jog joint ${joint + 1} ${direction < 0 ? "down" : "up"}`,
      onpointerdown: (event) => {
        release();
        // Only a plain press jogs. A menu would swallow the release, and on a Mac Control-click opens one.
        if (event.button === 0 && !event.ctrlKey && !event.target.disabled) press();
      },
      onpointerup: release,
      onpointerleave: release,
      onpointercancel: release,
      onblur: release,
      oncontextmenu: release,
      onkeyup: release,
      press,
    });
  }

  // Space or Enter jogs while it is held. JupyterLab and the view both take keys on their way down, so this goes first.
  const life = new AbortController();
  function keydown(event) {
    if (!el.contains(event.target) || !event.target.press) return;
    const jogs = [" ", "Enter"].includes(event.key) && !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
    if (jogs) event.preventDefault(), event.stopPropagation();
    if (event.repeat) return;
    release(); // With a second key down, the browser may never report that the first came up.
    if (jogs) event.target.press();
  }
  window.addEventListener("keydown", keydown, { capture: true, signal: life.signal });
  window.addEventListener("blur", release, { signal: life.signal });

  el.classList.add("tp-jog");
  const rows = model.get("ranges").map(([min, max], joint) => {
    add("span", { className: "tp-hint", textContent: `Joint ${joint + 1}` });
    const down = button(joint, -1);
    const slider = add("input", { type: "range", min, max, ariaLabel: `Joint ${joint + 1}` });
    slider.oninput = () => model.send({ joint, degrees: Number(slider.value) });
    return { buttons: [down, button(joint, 1)], slider, readout: add("span", {}) };
  });

  function update() {
    const mode = model.get("mode");
    if (mode !== "jog") release();
    rows.forEach(({ buttons, slider, readout }, joint) => {
      const degrees = model.get("degrees")[joint];
      buttons.forEach((each) => (each.disabled = mode !== "jog"));
      slider.disabled = mode !== "guide";
      if (!slider.matches(":active")) slider.value = degrees;
      readout.textContent = `${degrees}°`;
    });
  }

  model.on("change:degrees", update);
  model.on("change:mode", update);
  update();
  return () => (release(), life.abort());
}

export default { render };
