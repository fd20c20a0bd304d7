// How one dot looks. Its class gives it a shape as well as a colour.

const RADII = [[0.5], [0.18], [0.5, 0.5, 0.1, 0.1], [0.55, 0.1]]; // of the corners, as shares of the width
const NUMBER_SIZE = 0.69;
const TINT = 0.72; // Black numbers must be readable on any colour.

function trace(pen, { x, y }, width, style) {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - width / 2, width, width, RADII[style % RADII.length].map((share) => share * width));
}

function fill(pen, color, alpha = 1) {
  Object.assign(pen, { fillStyle: color, globalAlpha: alpha });
  pen.fill();
  pen.globalAlpha = 1;
}

export function setFont(pen, width, family) {
  Object.assign(pen, { font: `600 ${width * NUMBER_SIZE}px ${family}`, textAlign: "center", letterSpacing: "-0.05em" });
}

// A part of a row is filled like a pie chart.
export function drawDot(pen, at, width, { style, color, share, number }) {
  trace(pen, at, width, style);
  if (share === 1 && !number) return fill(pen, color);
  fill(pen, "#fff");
  if (share < 1) {
    pen.save();
    pen.clip();
    pen.beginPath();
    pen.moveTo(at.x, at.y);
    pen.arc(at.x, at.y, width, -Math.PI / 2, (2 * share - 0.5) * Math.PI);
    fill(pen, color);
    pen.restore();
  } else {
    fill(pen, color, TINT);
  }
  Object.assign(pen, { strokeStyle: color, lineWidth: share < 1 ? 1 : 1.5 });
  trace(pen, at, width - pen.lineWidth, style);
  pen.stroke();
  pen.fillStyle = "#000";
  if (number) pen.fillText(number, at.x, at.y + width * NUMBER_SIZE * 0.34);
}

export function drawOutline(pen, at, width, style, color) {
  Object.assign(pen, { strokeStyle: color, lineWidth: 2 });
  trace(pen, at, width + 2, style);
  pen.stroke();
}
