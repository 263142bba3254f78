//! What `print` makes of C expressions.

use crate::{piped, with_launch};

const SOURCE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef enum { RED, GREEN = 5 } Colour;
typedef struct { char tag; float3 at; union { uint word; uchar bytes[4]; }; } Point;
struct link { global int *data; Point *point; };
constant short table[2][2] = {{1, -2}, {3, 4}};
kernel void k(global int *c, uchar small, Point given) {
  local int shared[2];
  shared[0] = 8;
  Point p;
  p.tag = 'a'; p.at = (float3)(1.5f, -2, 1e20f); p.bytes[0] = 0x2a;
  struct link link = {c + 1, &p};
  int4 v = (int4)(1, 2, 3, 4), partial;
  partial.y = 7;
  Colour colour = GREEN;
  bool flag = small > 1;
  half h = 0.5h;
  uint big = 4000000000u + table[0][0] - 1;
  int never, shadow = 1;
  {
    int shadow = 2;
    c[0] = shadow;
  }
}";

const CASES: &[(&str, &str)] = &[
    ("1 + 2 * 3 - 8 / 3 % 2", "7"),
    ("1 << 2 + 1 | 1", "9"),
    ("-7 / 2", "-3"),
    ("-1 < 1u", "0"),
    ("0xffffffff + 1", "0"),
    ("4294967295 + 010", "4294967303"),
    ("small + 100", "300"),
    ("(char)small", "-56"),
    ("(unsigned char)-1", "255"),
    ("~small", "-201"),
    ("(float)c[3] / 2", "1.5"),
    ("(int)-2.7e+0f", "-2"),
    ("0.1f + 0.2f", "0.3"),
    ("big", "4000000000"),
    ("h * 3", "1.5"),
    ("flag", "true"),
    ("!flag ? 1 : shadow", "2"),
    ("colour", "GREEN"),
    ("(Colour)0", "RED"),
    ("colour == GREEN", "1"),
    ("v", "(1,2,3,4)"),
    ("v.wzy", "(4,3,2)"),
    ("v.s3 + v.hi.x + v[1]", "9"),
    ("v.odd * 2", "(4,8)"),
    ("v > 2", "(0,0,-1,-1)"),
    ("p.at", "(1.5,-2,1e20)"),
    ("p.tag == 'a'", "1"),
    ("link.point->at.y", "-2"),
    ("*link.data + link.data[1]", "3"),
    ("link.data - c", "1"),
    ("*(&p.at.x + 1)", "-2"),
    ("((global uchar *)c)[8]", "2"),
    ("*(global int2 *)(c + 2)", "(2,3)"),
    ("c[1]@3", "{1, 2, 3}"),
    ("table", "{{1, -2}, {3, 4}}"),
    ("shared", "{8, <undefined>}"),
    ("given.tag", "9"),
    ("sizeof(Point) + sizeof p.at", "64"),
    ("sizeof(struct link)", "16"),
    ("never + 1", "<undefined>"),
    ("0 && never", "0"),
    ("partial", "(<undefined>,7,<undefined>,<undefined>)"),
    ("p.word", "<partly undefined: 0x??????2a>"),
    ("p.word & 0xff", "42"),
    ("(uchar)p.word", "42"),
    ("c[never]", "the index is undefined"),
    ("c[1.5]", "the index is not an integer"),
    ("*(int *)0", "the pointer is null"),
    ("1 / 0", "division by zero"),
    ("1.0 % 2", "`%` needs integers"),
    ("v.q", "type `int4` has no component `q`"),
    ("v[4]", "type `int4` has no component 4"),
    ("c.x", "type `int *` has no member `x`; use `->`"),
    ("p + 1", "type `Point` is not a number"),
    ("&v", "it has no address: the kernel never takes one"),
    ("(1 + ", "expected a value at the end"),
    ("1 2", "expected an operator before `2`"),
    ("09", "`09` is not a number"),
    ("big = 1", "the debugger does not assign; `==` compares"),
];

const LAUNCH: &str = "1 1 1 1 1 1 <size=16 range=0:1:3> <size=1> 200 <size=48 char fill=9>";

#[test]
fn expressions_have_the_values_that_c_gives_them() {
    let prints: Vec<_> = CASES.iter().map(|(text, _)| format!("print {text}")).collect();
    let commands = format!("b 21; c; {}; p/x v.xy; p small h; p {}1", prints.join("; "), "(".repeat(100_000));
    let output =
        piped(&with_launch(SOURCE, LAUNCH), "clscope kernel -i k.sim", &commands).expect_status(0).stdout;
    let answers: Vec<_> = output.lines().skip(4).collect();
    let expected = CASES.iter().map(|(text, value)| format!("{} = {value}", text.trim()));
    let wrong: Vec<_> = expected.zip(&answers).filter(|(expected, answer)| expected != *answer).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    let rest = &answers[CASES.len()..];
    assert_eq!(rest[..3], ["v.xy = (0x1,0x2)", "small = 200", "h = 0.5"]);
    assert!(rest[3].ends_with("at most 200 tokens"));
}

#[test]
fn every_combination_of_operands_gets_an_answer() {
    let operands = [
        "c",
        "p",
        "v",
        "p.at",
        "table",
        "h",
        "flag",
        "never",
        "colour",
        "-1",
        "0",
        "~0ul",
        "(1l << 63)",
        "1e300",
        "(void *)c",
        "(c[0]@0)",
        "(table@~0ul)",
    ];
    let mut prints = Vec::new();
    for left in operands {
        prints.extend(
            ["-", "~", "!", "*", "&", "(int2)", "(Colour)", "(Point *)"].map(|it| format!("p {it}{left}")),
        );
        for right in operands {
            prints.push(format!("p {left}[{right}]"));
            prints.extend(
                ["+", "-", "*", "/", "<<", "&", "<", "@", "||"].map(|it| format!("p {left}{it}{right}")),
            );
        }
    }
    let commands = format!("b 21; c; {}", prints.join("; "));
    let outcome = piped(&with_launch(SOURCE, LAUNCH), "clscope kernel -i k.sim", &commands).expect_status(0);
    assert_eq!(outcome.stdout.lines().count(), 4 + prints.len());
}
