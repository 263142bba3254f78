//! Seeded random tests: what is written reads back, and nothing makes the reader panic.

use std::ffi::CStr;

use clscope_simfile::{
    Access, Addressing, Argument, ChannelOrder, ChannelType, Data, Element, Filter, Image, ImageType, Limit,
    Lines, LinkedSource, Object, Radix, Sampler, SimFile, Svm,
};
use proptest::prelude::{Just, ProptestConfig, Strategy, any};
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use proptest::{collection, option, prop_assert, prop_assert_eq, prop_oneof, proptest};

use crate::{LAUNCH, parse};

const AWKWARD_TEXT: &str = "[a-z/.<>#\"\\\\ =\n\rü]{1,12}";

const SAMPLE: &str = r#"<launch version=2 dimensions=2 offset=1,2 options="-D X"> k.cl k 4 2 1 auto
    <size=8 float range=0:1:1 dump> <size=4 hex name=a> ff <in=a offset=2 size=2> <same=a> <null> # note
    <image=2d extent=2,2 order=r channel=float fill=1> <svm=fine size=8 address=0x10 long range=1:1:1> <sampler>"#;

const FRAGMENTS: &[&str] = &[
    "<",
    ">",
    "#",
    "\"",
    "\\",
    "=",
    ":",
    ",",
    "-",
    "0",
    "9",
    " ",
    "\r",
    "ü",
    "nan",
    "inf",
    "e999",
    "hex",
    "size=",
    "half",
    "18446744073709551615",
    "170141183460469231731687303715884105727",
];

fn memory() -> impl Strategy<Value = Argument> {
    let image = (select(&ImageType::ALL[..5]), select(ChannelOrder::ALL), select(ChannelType::ALL), 1..9_u64)
        .prop_map(|(image_type, channel_order, channel_type, side)| {
            let extent =
                std::array::from_fn(|axis| if axis < image_type.rank() { side + axis as u64 } else { 1 });
            Object::Image {
                image: Image { image_type, extent, channel_order, channel_type, row_pitch: 0 },
                parent: None,
            }
        });
    let svm = any::<(bool, Option<u64>)>()
        .prop_map(|(fine_grained, address)| Object::Svm(Svm { fine_grained, address }));
    let data = prop_oneof![
        Just(Data::Absent),
        Just(Data::NoInit),
        "-?[0-9]{1,3}".prop_map(Data::Fill),
        "\n?[0-9]([ \n][0-9]){0,4}".prop_map(Data::Values),
        AWKWARD_TEXT.prop_map(|path| Data::File(path.into())),
    ];
    let access = select(&[Access::ReadWrite, Access::ReadOnly, Access::WriteOnly][..]);
    let object = prop_oneof![Just(Object::Plain), image, svm];
    let (element, results) = (option::of(select(&Element::ALL[..])), option::of(AWKWARD_TEXT));
    (object, 1..u64::MAX, element, data, results, access, any::<[bool; 3]>()).prop_map(
        |(object, size, element, data, results, access, [extra, dump, hex])| {
            let size = if let Object::Image { image, .. } = &object { image.size().unwrap() } else { size };
            Argument {
                unset: None,
                concurrent: results.is_some() && dump,
                results: results.map(Into::into),
                object,
                extra,
                name: None,
                size,
                element,
                data,
                access,
                dump,
                radix: radix(hex),
                line: 0,
            }
        },
    )
}

fn radix(is_hex: bool) -> Radix {
    if is_hex { Radix::Hexadecimal } else { Radix::Decimal }
}

fn arguments() -> impl Strategy<Value = Vec<Argument>> {
    let bare = |object, size| Argument { object, size, ..Argument::default() };
    let sampler = (any::<bool>(), select(Addressing::ALL), select(Filter::ALL)).prop_map(
        move |(normalized, addressing, filter)| {
            bare(Object::Sampler(Sampler { normalized, addressing, filter }), 0)
        },
    );
    let independent =
        collection::vec(prop_oneof![4 => memory(), 1 => sampler, 1 => Just(bare(Object::Null, 0))], 0..4);
    (independent, option::of((AWKWARD_TEXT, 0..60_u64))).prop_map(move |(mut arguments, shared)| {
        if let Some((name, offset)) = shared {
            arguments.push(Argument { name: Some(name.clone()), ..bare(Object::Plain, 64) });
            arguments.push(bare(Object::Same(name.clone()), 64));
            arguments.push(bare(Object::Part { parent: name, offset }, 4));
        }
        arguments
    })
}

fn printf_g(value: f64) -> String {
    let mut buffer = [0_u8; 32];
    // SAFETY: the buffer has the stated length, and the format takes one double.
    unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), c"%g".as_ptr(), value) };
    CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().to_owned()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn what_is_written_reads_back(
        program in AWKWARD_TEXT,
        (options, device, sub_group_size) in (option::of(AWKWARD_TEXT), option::of(AWKWARD_TEXT), option::of(1..99_u64)),
        (dimensions, size, offset, auto) in (1..=3_u32, 1..999_u64, 0..3_u64, any::<bool>()),
        arguments in arguments(),
        linked in collection::vec((AWKWARD_TEXT, AWKWARD_TEXT), 0..3),
        limits in collection::btree_map(select(&Limit::ALL[..]), 1..u64::MAX, 0..3),
    ) {
        let source = |(program, build_options): (String, _)| LinkedSource { program: program.into(), build_options, line: 0 };
        let linked = linked.into_iter().map(source).collect();
        let spread = |used, rest| std::array::from_fn(|axis| if axis < dimensions as usize { used } else { rest });
        let launch = SimFile::new(program, "k", spread(size, 1), (!auto).then_some(spread(2, 1)));
        let build_options = options.unwrap_or_default();
        let written = SimFile { path: "t.sim".into(), device: device.map(Into::into), sub_group_size, build_options, dimensions, offset: spread(offset, 0), arguments, linked, limits, ..launch };
        let mut read = SimFile { lines: Lines::default(), ..parse(&written.to_string()).unwrap() };
        read.arguments.iter_mut().for_each(|argument| argument.line = 0);
        read.linked.iter_mut().for_each(|source| source.line = 0);
        prop_assert_eq!(read, written);
    }

    #[test]
    fn damage_is_refused_with_a_line_or_read_in_full(edits in collection::vec((any::<Index>(), 0..4_usize, select(FRAGMENTS)), 1..4)) {
        let mut text = SAMPLE.to_owned();
        for (position, removed, fragment) in edits {
            let start = text.floor_char_boundary(position.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), fragment);
        }
        match SimFile::parse(&text, "t.sim".as_ref()) {
            Err(error) => prop_assert!(error.line.is_some_and(|line| (1..=6).contains(&line)), "{error}"),
            Ok(file) => for argument in file.arguments.iter().filter(|argument| argument.size < 1 << 16) {
                if let Ok(Some(bytes)) = argument.bytes(&file, Some(Element::Int)) {
                    prop_assert_eq!(bytes.len() as u64, argument.size);
                }
            },
        }
    }

    #[test]
    fn exact_values_read_back(element in select(&Element::ALL[..]), bytes in any::<[u8; 8]>(), hex in any::<bool>()) {
        let bits = element.bits(&bytes);
        proptest::prop_assume!(!element.is_float() || !element.to_float(bits).is_nan());
        let header = format!("<size={} {}{}>", element.size(), element.name(), if hex { " hex" } else { "" });
        let file = parse(&format!("{LAUNCH}{header} {}", element.format_exactly(bits, radix(hex)))).unwrap();
        prop_assert_eq!(file.arguments[0].bytes(&file, None), Ok(Some(bytes[..element.size()].to_vec())));
    }

    #[test]
    fn floats_print_as_in_c(value in prop_oneof![any::<u64>().prop_map(f64::from_bits), -2e6..2e6, -2e-3..2e-3]) {
        prop_assert_eq!(Element::Double.format(value.to_bits(), Radix::Decimal), printf_g(value));
    }
}
