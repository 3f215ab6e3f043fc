// Skeletons and arms over a floor grid in metres, with y up. Dragging turns the view. Uses surface.js.

const MARGIN = 26; // Pixels around the box, for the labels of its axes.
const SMALL = 170; // The height in pixels below which a stage has no axes, and fits only the height of its box.

/** A function from a point in metres to pixels, such that the box from `low` to `high` fills the canvas. */
function projection(low, high, { turn, tilt }, width, height) {
  // The eye is near the sensor, which looks along z, and whose x points to its left.
  const flat = ([x, y, z]) => [
    -x * Math.cos(turn) + z * Math.sin(turn),
    -y * Math.cos(tilt) - (x * Math.sin(turn) + z * Math.cos(turn)) * Math.sin(tilt),
  ];
  const corners = [low[0], high[0]].flatMap((x) => [low[2], high[2]].map((z) => flat([x, low[1], z])));
  corners.push(flat(high));
  const [[u0, u1], [v0, v1]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((end) => end(...corners.map((c) => c[axis]))),
  );
  const scale = Math.min((width - 3 * MARGIN) / (u1 - u0), (height - 1.5 * MARGIN) / (v1 - v0));
  return (point) => {
    const [u, v] = flat(point);
    return [width / 2 + scale * (u - (u0 + u1) / 2), (height - MARGIN / 2) / 2 + scale * (v - (v0 + v1) / 2)];
  };
}

function drawAxes(context, [x0, y, z0], [x1, top, z1], project, theme) {
  const line = (...ends) => stroke(context, ends.map(project), theme.line);
  const label = (text, point, dx, dy, align) =>
    write(context, text, project(point)[0] + dx, project(point)[1] + dy, theme.faint, align);
  for (const x of ticks(x0, x1, 4)) {
    line([x, y, z0], [x, y, z1]);
    label(x, [x, y, z0], 8, 9);
  }
  for (const z of ticks(z0, z1, 3)) {
    line([x0, y, z], [x1, y, z]);
    label(z, [x1, y, z], -8, 4, "right");
  }
  for (const height of ticks(y + 0.2, top, 3)) label(`${height} –`, [x1, height, z1], 1, 0, "right");
  line([x1, y, z1], [x1, top, z1]);
  label("y (m)", [x1, top, z1], 5, 0, "left");
  line([x0, y, z0], [x1, y, z0], [x1, y, z1], [x0, y, z1], [x0, y, z0]);
  label("x (m)", [(x0 + x1) / 2, y, z0], 26, 24);
  label("z (m)", [x1, y, (z0 + z1) / 2], -30, 16, "right");
}

function render({ model, el }) {
  const view = { turn: -0.6, tilt: 0.3 };

  const { canvas, redraw, dispose } = surface(model, el, (context, scene, width, height, theme) => {
    const { low, high, marks, banner } = scene;
    const small = model.get("height") < SMALL;
    const middle = ([, y]) => [(low[0] + high[0]) / 2, y, (low[2] + high[2]) / 2];
    const box = small ? [low, high].map(middle) : [low, high];
    const project = projection(...box, view, width, height);
    if (!small) drawAxes(context, low, high, project, theme);
    for (const mark of marks) {
      const values = floats(mark.points);
      const points = Array.from({ length: values.length / 3 }, (_, i) => project(values.subarray(3 * i, 3 * i + 3)));
      context.globalAlpha = mark.opacity;
      const colour = mark.colour ?? theme.ink;
      if (mark.kind === "line") stroke(context, points, colour, mark.size, mark.dashed);
      if (mark.kind === "dots") discs(context, points, colour, mark.size);
      if (mark.kind === "post")
        stroke(context, [points[0], project([values[0], low[1], values[2]])], colour, mark.size);
    }
    context.globalAlpha = 1;
    context.font = "600 64px system-ui, sans-serif";
    write(context, banner, width - 44, 48, theme.ink);
  });

  canvas.title = "Drag to turn the view";
  canvas.style.cursor = "grab";
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    view.turn -= event.movementX / 100;
    view.tilt = Math.min(Math.max(view.tilt + event.movementY / 100, 0), Math.PI / 2);
    redraw();
  };
  return dispose;
}

export default { render };
