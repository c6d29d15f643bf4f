"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// The only way that anything reaches the page: strings become text nodes, never markup.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function button(name, onClick, ...children) {
  const element = el(`button${name}`, ...children);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

function section(title, ...children) {
  const shown = children.flat(Infinity).filter(Boolean);
  return shown.length ? [el("h3", title), shown] : [];
}

function table(rows) {
  const row = ([head, ...cells]) => el("tr", el("th", head), cells.map((cell) => el("td", cell)));
  return rows.length ? el("table", rows.map(row)) : null;
}

function folding(isOpen, heading, ...children) {
  const element = el("details", el("summary", heading), children);
  element.open = isOpen;
  return element;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const omitted = (number, what) => (number ? el("p.faint", `… ${number} more ${what}`) : null);
const milliseconds = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

// Every string and number in a piece of data, without the names of its fields.
function wordsOf(value) {
  if (value === null || typeof value !== "object") return typeof value === "boolean" ? "" : `${value}`;
  const names = value.locals ? Object.keys(value.locals) : [];
  return [...names, ...Object.values(value).map(wordsOf)].join("\n");
}
