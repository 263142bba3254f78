//! Good files, however they are saved.

use std::fs;

use clscope_simfile::{Access, Element, Object, SimFile};

use crate::{LAUNCH, parse, values};

#[test]
fn initialisers_give_their_values() {
    for (argument, expected) in [
        ("<size=8> 1 -2", "1 -2"),
        ("< size=8 >1\n\n+2 # last", "1 2"),
        ("<size=8 # why\n fill=7>", "7 7"),
        ("<size=12 range=3:-1:1>", "3 2 1"),
        ("<size=3 uchar range=255:-100:55>", "255 155 55"),
        ("<size=4 range=5:0:5>", "5"),
        ("<size=16 float range=0:0.1:0.3>", "0 0.1 0.2 0.3"),
        ("<size=40 float range=0:0.1:0.9>", "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9"),
        ("<size=4 short fill=10 hex>", "0x0010 0x0010"),
        ("<hex size=8> ffffffff 0x1F", "0xffffffff 0x0000001f"),
        ("<size=16 long hex range=a:1:b>", "0x000000000000000a 0x000000000000000b"),
        ("<size=8> 010 0x10", "10 16"),
        ("<size=4 uint> -1", "4294967295"),
        ("<size=2 char> -128 127", "-128 127"),
        ("<size=16 ulong> 18446744073709551615 0", "18446744073709551615 0"),
        (
            "<size=24 float> 1e10 .0001 1.234e-5 123456.7 1234567 -0",
            "1e+10 0.0001 1.234e-05 123457 1.23457e+06 -0",
        ),
        ("<size=20 float> nan INF -inf 1.5f 999999.5", "nan inf -inf 1.5 1e+06"),
        ("<size=16 double> 1e300 100000", "1e+300 100000"),
        ("<size=6 half> 0.1 65504 6e-8", "0.0999756 65504 5.96046e-08"),
        ("<image=2d extent=2,1 order=RG channel=unorm_int8> 1 2 3 255", "1 2 3 255"),
    ] {
        assert_eq!(values(&format!("{LAUNCH}{argument}")).as_deref(), Ok(expected), "{argument}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "# größe\nkernels/größe.cl\nk\n4 1 1\n2 1 1\n\n<size=8 dump>\n1\n2\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").into(),
        utf16(&clean.replace('\n', "\r\n")),
        clean.trim_end().replace(' ', "\t\u{a0}").into(),
        format!("{clean}# done").into(),
        [b"# gr\xf6\xdfe", &clean.as_bytes()[clean.find('\n').unwrap()..]].concat(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("größe.sim");
    fs::write(&path, clean).unwrap();
    let expected = SimFile::read(&path).unwrap();
    assert_eq!((expected.program.to_str(), expected.arguments[0].line), (Some("kernels/größe.cl"), 7));
    for variant in variants {
        fs::write(&path, &variant).unwrap();
        assert_eq!(SimFile::read(&path).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn a_parameter_gives_its_element_type() {
    for (type_name, expected) in [
        ("float4*", Some(Element::Float)),
        ("void*", Some(Element::UChar)),
        ("uint", Some(Element::UInt)),
        ("unsigned short *", Some(Element::UShort)),
        ("atomic_int*", Some(Element::Int)),
        ("_Atomic(unsigned int)*", Some(Element::UInt)),
        ("half __attribute__((ext_vector_type(8)))*", Some(Element::Half)),
        ("struct point*", None),
        ("image2d_t", None),
    ] {
        assert_eq!(Element::of_parameter(type_name), expected, "{type_name}");
    }
}

#[test]
fn a_capture_states_the_whole_launch() {
    let file = parse(
        r#"<launch version=2 dimensions=2 offset=8,1 options="-D S=\"a b\" -I include">
           "my kernel.cl" k  16 4 1  auto
           <extra name=pool size=1024 noinit> <in=pool offset=256 ro name=tail> <same=tail>
           <image=2d_array extent=4,2,3 order=rgba channel=half_float fill=0> <sampler normalized>"#,
    )
    .unwrap();
    assert_eq!((file.dimensions, file.offset, file.local), (2, [8, 1, 0], None));
    assert_eq!(
        (&*file.build_options, file.program.to_str()),
        (r#"-D S="a b" -I include"#, Some("my kernel.cl"))
    );
    assert_eq!(file.arguments[1].object, Object::Part { parent: "pool".into(), offset: 256 });
    assert_eq!(file.arguments[1].access, Access::ReadOnly);
    assert_eq!(file.arguments.iter().map(|it| it.size).collect::<Vec<_>>(), [1024, 768, 768, 192, 0]);
}

#[test]
fn data_files_are_found_beside_the_file_and_must_have_its_size() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.bin"), [1, 2, 3]).unwrap();
    let text = format!("{LAUNCH}<size=3 file=\"a b.bin\">\n<size=4 file=\"a b.bin\">");
    let file = SimFile::parse(&text, &folder.path().join("t.sim")).unwrap();
    assert_eq!(file.arguments[0].bytes(&file, None), Ok(Some(vec![1, 2, 3])));
    let fault = file.arguments[1].bytes(&file, None).unwrap_err();
    assert!(fault.line == 6 && fault.cause.ends_with("has 3 bytes, but the size is 4"), "{fault:?}");
}

#[test]
fn a_plain_launch_is_written_in_oclgrinds_format() {
    let text = format!("{LAUNCH}\n<size=8 float range=0:1:1 ro>\n<size=4 hex dump> ff\n<null>\n");
    assert_eq!(parse(&text).unwrap().to_string(), text);
}
