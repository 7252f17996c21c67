// Builds elements. A string child is always a text node, so nothing here can make markup of it.

/** @typedef {Node | string | false | 0 | null | undefined} Child */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] A string is the class.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = '', ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== 'string') Object.assign(element, properties);
  else if (properties) element.className = properties;
  element.append(...present(children));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...present(children));
  return element;
}

/**
 * Replaces an element's children. Keyboard focus inside it moves to the new control with the same name or address.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  /** @param {Element | null} element */
  const identity = (element) => element?.getAttribute('name') ?? element?.getAttribute('href');
  const focused = parent.contains(document.activeElement) && identity(document.activeElement);
  parent.replaceChildren(...present(children));
  if (!focused) return;
  const heir = [...parent.querySelectorAll('[name], [href]')].find((element) => identity(element) === focused);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * Is fill, unless the children would look the same. A click is lost if its button is replaced between press and release.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fillIfChanged(parent, ...children) {
  const next = /** @type {Element} */ (parent.cloneNode());
  next.append(...present(children));
  if (!next.isEqualNode(parent)) fill(parent, ...next.childNodes);
}

const icons = {
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  theme: 'M12 3a9 9 0 1 0 9 9 7 7 0 0 1-9-9z',
  previous: 'M15 5l-7 7 7 7',
  next: 'M9 5l7 7-7 7',
};

/**
 * @param {keyof typeof icons} name
 * @returns {SVGElement}
 */
export const icon = (name) => svg('svg', { class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: icons[name] }));
