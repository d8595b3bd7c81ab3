// Builds elements. Text only ever becomes text nodes, and the page's policy forbids anything else.
"use strict";

function withContent(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function element(tag, attributes = {}, ...children) {
  return withContent(document.createElement(tag), attributes, children);
}

function shape(tag, attributes = {}, ...children) {
  return withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Handles clicks on every element that matches, now or later. */
function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) handle(target);
  });
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
