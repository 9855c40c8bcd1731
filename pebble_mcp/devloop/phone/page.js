// Runs in the settings page before its own scripts. It finds the fields, and uses them as a person.
(() => {
  // Clay shows its items, and with them their keys, only to the custom function.
  let clay, custom;
  Object.defineProperty(window, 'customFn', {
    configurable: true,
    get: () => function (...args) { clay = this; return custom && custom.apply(this, args); },
    set: (value) => { custom = value; },
  });

  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const tidy = (text) => (text || '').replace(/\s+/g, ' ').trim();
  const shows = (element) => element.getClientRects().length > 0;
  function labelOf(input) {
    const label = input.labels && input.labels[0] && input.labels[0].cloneNode(true);
    if (label) all('select, textarea', label).forEach((it) => it.remove());
    return tidy((label && label.textContent) || input.ariaLabel || input.placeholder);
  }
  const tick = (box, on) => { if (box.checked !== on) box.click(); };

  // `inputs` are one control, or the buttons of one group.
  function field(inputs, key, label) {
    const [input] = inputs;
    const visible = inputs.some((it) => [it, ...(it.labels || [])].some(shows));
    const locked = !visible ? 'hidden' : input.disabled || input.readOnly ? 'disabled' : null;
    const about = { key: key || null, label, locked };
    if (input.type === 'radio') {
      // Buttons with no value of their own go by their labels.
      const valueOf = (it) => (it.hasAttribute('value') ? it.value : labelOf(it));
      const checked = inputs.find((it) => it.checked);
      return {
        ...about,
        type: 'radiogroup',
        value: checked ? valueOf(checked) : null,
        choices: inputs.map((it) => [valueOf(it), labelOf(it)]),
        set: (value) => tick(inputs.find((it) => valueOf(it) === value), true),
      };
    }
    if (input.type === 'checkbox') {
      return { ...about, type: 'toggle', value: input.checked, set: (on) => tick(input, on) };
    }
    const set = (value) => {
      // Through the prototype, since frameworks such as React ignore their own setter.
      Reflect.set(Object.getPrototypeOf(input), 'value', value, input);
      for (const type of ['input', 'change']) input.dispatchEvent(new Event(type, { bubbles: true }));
    };
    if (input.options) {
      const choices = [...input.options].map((it) => [it.value, tidy(it.text)]);
      return { ...about, type: 'select', value: input.value, choices, set };
    }
    if (input.type === 'range') {
      const [min, max] = [Number(input.min || 0), Number(input.max || 100)];
      const step = Number(input.step) || 1;
      return { ...about, type: 'slider', value: Number(input.value), min, max, step, set };
    }
    return { ...about, type: 'input', value: input.value, input_type: input.getAttribute('type'), set };
  }

  function clayField(item) {
    const root = item.$element[0], type = item.config.type;
    const label = tidy((root.querySelector('.label') || {}).textContent);
    const inputs = all(type === 'slider' ? '[type=range]' : 'input, select, textarea', root);
    if (!inputs.length) return null;
    const found = field(inputs, item.messageKey, label);
    found.locked = !shows(root) ? 'hidden' : root.classList.contains('disabled') ? 'disabled' : null;
    if (type === 'checkboxgroup') {
      const set = (ticks) => inputs.forEach((box, at) => tick(box, ticks[at]));
      return { ...found, type, value: item.get(), choices: inputs.map(labelOf), set };
    }
    if (type === 'color') {
      const boxes = all('.color-box[data-value]', root);
      const colors = boxes.map((it) => Number(it.dataset.value));
      const set = (color) => boxes[colors.indexOf(color)].click();
      return { ...found, type, value: item.get(), input_type: null, colors, set };
    }
    return found;
  }

  function fields() {
    if (clay && clay.getAllItems) return clay.getAllItems().map(clayField).filter(Boolean);
    const skipped = ['hidden', 'submit', 'button', 'reset', 'image', 'file'];
    const inputs = all('input, select, textarea').filter((it) => !skipped.includes(it.type));
    return inputs.flatMap((input) => {
      if (input.type !== 'radio') return [field([input], input.id || input.name, labelOf(input))];
      const group = inputs.filter((it) => it.type === 'radio' && it.name === input.name);
      const legend = input.closest('fieldset') && input.closest('fieldset').querySelector('legend');
      return input === group[0] ? [field(group, input.name, tidy(legend && legend.textContent))] : [];
    });
  }

  const buttons = () => all('button, input[type=submit], input[type=button], a, [role=button], [onclick]')
    .filter((it) => shows(it) && !it.disabled);
  Object.defineProperty(window, '__settings', {
    value: {
      fields: () => fields().map(({ set, ...about }) => about),
      set: (index, value) => { fields()[index].set(value); },
      buttons: () => buttons().map((it) => ({
        text: tidy(it.textContent || it.value || it.ariaLabel),
        submits: it.type === 'submit' && Boolean(it.form),
      })),
      click: (index) => { buttons()[index].click(); },
      invalid: () => all('input:invalid').map((it) => `${labelOf(it)}: ${it.validationMessage}`),
    },
  });
})();
