// The plural is part of a CRD's name, of URLs and of RBAC rules, so it has to be the one that kro chooses, oddities
// and all: `Repo` has `repoes`, and `Lambda` has `lambda`. Core's `pluralOf` gives the English one instead.

/** `stem/singular ending/plural ending`; a bare word does not change. The longest match counts. */
const ENDINGS = `
  aircraft beef bison blues chassis deer equipment fish graffiti information jeans media money moose news police rice
  salmon series sheep shrimp species swine trout tuna you
  child//ren f/oot/eet g/oose/eese m/an/en human//s m/ouse/ice t/ooth/eeth pe/rson/ople adieu//x bureau//s eau//x
  criteri/on/a gangli/on/a lexic/on/a phenomen/on/a tax/on/a hedr/on/a
  i/um/a e/um/a o/um/a d/um/a el/um/a il/um/a ol/um/a ul/um/a ll/um/a yl/um/a im/um/a ern/um/a gn/um/a br/um/a cr/um/a
  ter/um/a ser/um/a tr/um/a ant/um/a at/um/a ent/um/a et/um/a it/um/a ot/um/a ut/um/a ct/um/a ov/um/a
  stadium//s curriculum//s seum//s quota//s agenda//s formula//s bula//e larva//e vita//e uva//e
  alumn/us/i cact/us/i foc/us/i loc/us/i nucle/us/i radi/us/i syllab/us/i corp/us/ora gen/us/era us//es
  ap/ex/ices cod/ex/ices ind/ex/ices lat/ex/ices vert/ex/ices vort/ex/ices append/ix/ices rad/ix/ices hel/ix/ices tr/ix/ices
  cris/is/es genes/is/es oas/is/es thes/is/es bas/is/es ias/is/es mes/is/es kines/is/es res/is/es gnos/is/es ops/is/es ys/is/es
  ea/f/ves oa/f/ves r/f/ves l/f/ves thie/f/ves /fe/ves dwarf//s ay//s ey//s oy//s uy//s qu/y/ies /y/ies
  ch//es sh//es ss//es x//es tz//es zz//es topaz//es ez//zes iz//zes
  o//es io//s ano//s lo//s to//s oo//s buffalo//es potato//es tomato//es`;

/** Irregular only as a whole kind: `ox`, but not `sandbox`. */
const WORDS = new Map(Object.entries({ alias: 'aliases', axis: 'axes', die: 'dice', ox: 'oxen' }));

/** The plural that kro gives a kind. */
export function kroPlural(kind: string): string {
  const word = kind.toLowerCase();
  let plural = WORDS.get(word);
  let longest = plural ? Infinity : 0;
  for (const rule of ENDINGS.trim().split(/\s+/)) {
    const [stem = '', one = '', many = ''] = rule.split('/');
    // A word that already ends like a plural stays as it is.
    for (const ending of [many, one]) {
      if (stem.length + ending.length <= longest || !word.endsWith(stem + ending)) continue;
      longest = stem.length + ending.length;
      plural = word.slice(0, word.length - ending.length) + many;
    }
  }
  return plural ?? (word.endsWith('s') ? word : `${word}s`);
}
