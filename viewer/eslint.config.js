import js from '@eslint/js';
import globals from 'globals';

/** The page's modules are joined into one script by leaving out their imports, so names must stay as they are. */
const JOINABLE = {
  selector:
    'ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportExpression, ExportDefaultDeclaration, ExportSpecifier',
  message: 'Use plain named imports and exports: the modules are joined into one script.',
};

export default [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  {
    files: ['viewer/src/**'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-syntax': ['error', JOINABLE],
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Recorded names must stay text: build nodes with dom.js.',
        })),
      ],
    },
  },
  { ignores: ['viewer/src/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
