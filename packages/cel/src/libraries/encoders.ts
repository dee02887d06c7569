import { types } from '../typing/type.js';
import { decodeBase64, encodeBase64 } from '../values/base64.js';
import { func, type Library } from './library.js';

/** cel-go's encoder extension. */
export const encoders: Library = () => ({
  overloads: [
    func('base64.encode', [types.bytes], types.string, encodeBase64),
    func('base64.decode', [types.string], types.bytes, decodeBase64),
  ],
});
