// The fields that choose a model.

/** @import {Catalog, Model} from './types.js' */
import { fill, h } from './dom.js';
import { t } from './language.js';
import { field, select } from './widgets.js';

/**
 * The model is typed, with suggestions, because a provider may serve more than the configuration lists.
 * @param {Catalog} catalog
 * @param {Model | null} [chosen]
 * @returns {{element: HTMLElement, value: () => Model | null}} The value is null for the server's default.
 */
export function modelFields(catalog, chosen) {
  const providers = catalog.providers.filter(({ id, available }) => available || id === chosen?.provider);
  const provider = select('provider', t('Provider'), [['', t('Default')], ...providers.map(({ id }) => [id, id])], chosen?.provider);
  const model = h('input', { name: 'model', value: chosen?.model ?? '', autocomplete: 'off', spellcheck: false });
  const effort = h('input', { name: 'effort', value: chosen?.reasoningEffort ?? '', placeholder: t('Default'), autocomplete: 'off' });
  const suggestions = h('datalist', { id: 'models' });
  model.setAttribute('list', suggestions.id);

  function suggest() {
    const listed = catalog.providers.find(({ id }) => id === (provider.value || catalog.default.provider));
    fill(suggestions, ...(listed?.models ?? []).map(({ id }) => h('option', { value: id })));
    model.placeholder = provider.value ? t('Default') : (catalog.default.model ?? '');
  }
  provider.onchange = () => {
    model.value = '';
    suggest();
  };
  suggest();

  return {
    element: h('div', 'fields', field(t('Provider'), provider), field(t('Model'), model), field(t('Reasoning effort'), effort), suggestions),
    value() {
      const typed = { provider: provider.value || undefined, model: model.value.trim() || undefined, reasoningEffort: effort.value.trim() || undefined };
      return Object.values(typed).some(Boolean) ? { ...chosen, ...typed } : null;
    },
  };
}
