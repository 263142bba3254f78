//! What the host and a debugger learn about a program.

use clscope_frontend::Source;
use clscope_ir::{
    AddressSpace, DataKind, ImageAccess, ImageKind, Numeric, Op, ParameterKind, Qualifiers, Storage,
};

use crate::{build, clangs, compiler_for, module};

const PARAMETERS: &str = "
typedef struct { char c; long l; } Pair;
typedef uint2 Index;
enum Mode { SLOW, FAST = 5 };
int helper(int i) { int scratch[4]; scratch[i] = i; return scratch[0]; }
__attribute__((reqd_work_group_size(8, 2, 1))) __attribute__((vec_type_hint(uint4)))
kernel void k(global const float4 *restrict in, local volatile Index *tile, constant void *raw, float3 at, Pair pair,
              enum Mode mode, write_only image2d_t image, sampler_t sampler) {
  local int counts[3];
  counts[0] = helper(mode);
}
kernel void bare(void) {}";

#[test]
fn parameters_and_attributes() {
    for clang in clangs() {
        let module = module(compiler_for(&clang).build(&Source::new(PARAMETERS.as_bytes()), ""));
        let [kernel, bare] = &module.kernels[..] else { panic!("{:?}", module.kernels) };
        let described: Vec<_> =
            kernel.parameters.iter().map(|p| (&*p.name, &*p.type_name, p.kind, p.element)).collect();
        let expected = [
            ("in", "float4*", ParameterKind::Pointer(AddressSpace::Global), Some(Numeric::Float)),
            ("tile", "Index*", ParameterKind::Pointer(AddressSpace::Local), Some(Numeric::UInt)),
            ("raw", "void*", ParameterKind::Pointer(AddressSpace::Constant), None),
            ("at", "float3", ParameterKind::Value { size: 16 }, Some(Numeric::Float)),
            ("pair", "Pair", ParameterKind::Struct { size: 16, align: 8 }, None),
            ("mode", "enum Mode", ParameterKind::Value { size: 4 }, Some(Numeric::UInt)),
            ("image", "image2d_t", ParameterKind::Image(ImageKind::D2, ImageAccess::WriteOnly), None),
            ("sampler", "sampler_t", ParameterKind::Sampler, None),
        ];
        assert_eq!(described, expected, "{clang}");
        let none = Qualifiers::default();
        let qualifiers: Vec<_> =
            kernel.parameters[..4].iter().map(|parameter| parameter.qualifiers).collect();
        let constant = Qualifiers { is_const: true, ..none };
        let volatile = Qualifiers { is_volatile: true, ..none };
        assert_eq!(qualifiers, [Qualifiers { is_restrict: true, ..constant }, volatile, constant, none]);
        assert_eq!(kernel.required_group_size, Some([8, 2, 1]));
        assert_eq!(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(uint4)");
        assert_eq!((kernel.local_size, kernel.private_size), (12, 32));
        assert_eq!((&*bare.name, bare.local_size, bare.required_group_size), ("bare", 0, None));
    }
}

#[test]
fn groups_are_uniform_before_2_0_and_on_request() {
    let source = Source::new(b"kernel void k(void) {}");
    for clang in clangs() {
        for (options, uniform) in
            [("", true), ("-cl-std=CL3.0", false), ("-cl-std=CL2.0 -cl-uniform-work-group-size", true)]
        {
            let module = module(compiler_for(&clang).build(&source, options));
            assert_eq!(module.kernels[0].uniform_groups, uniform, "{clang} {options}");
        }
    }
}

#[test]
fn variables_have_scopes_types_and_values() {
    let source = "typedef struct Node { global struct Node *next; short grid[2][3]; } Node;
kernel void k(global Node *node) {
  int x = 1;
  {
    uchar x = 2;
    node->grid[0][0] = x;
  }
}";
    let module = module(build(source, ""));
    let named =
        |name: &'static str| module.variables.iter().filter(move |(_, variable)| variable.name == name);
    let [(_, outer), (shadowing, inner)] = named("x").collect::<Vec<_>>()[..] else { panic!("{module}") };
    assert_eq!((outer.declared.line, inner.declared.line, inner.declared.column), (3, 5, 11));
    assert_eq!(module.scopes[inner.declared.scope].parent, Some(outer.declared.scope));
    assert_eq!(module.data_types[inner.data_type.unwrap()].kind, DataKind::Number(Numeric::UChar, 1));
    assert_eq!(inner.storage, Storage::Promoted);

    let function = &module.functions[module.kernels[0].function];
    assert!(
        function.instructions().any(|i| matches!(i.op, Op::Assign(variable, _) if variable == shadowing))
    );
    let store = function.instructions().find(|i| matches!(i.op, Op::Store { .. })).unwrap();
    assert_eq!(store.location.scope, inner.declared.scope);
    assert_eq!(
        module.files[store.location.file].line(store.location.line),
        Some("    node->grid[0][0] = x;")
    );

    let (_, node) = named("node").next().unwrap();
    assert_eq!(node.parameter, Some(0));
    let pointer = &module.data_types[node.data_type.unwrap()];
    let DataKind::Pointer(AddressSpace::Global, Some(pointee)) = pointer.kind else { panic!("{pointer:?}") };
    let DataKind::Struct(members) = &module.data_types[pointee].kind else { panic!("{pointer:?}") };
    let members: Vec<_> =
        members.iter().map(|m| (&*m.name, m.offset, &*module.data_types[m.ty].name)).collect();
    assert_eq!(members, [("next", 0, "global struct Node *"), ("grid", 8, "short[2][3]")]);
}

#[test]
fn a_file_as_users_save_it_keeps_its_name_lines_and_headers() {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().join("my $kernels #1");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("put.h"), "// helper\nvoid put(global int *p) { *p = 1; }").unwrap();
    let text = b"\xEF\xBB\xBF// caf\xE9\r\n#include \"put.h\"\r\nkernel void k(global int *p) { put(p); } // no newline";
    let source = Source { name: "naïve \"one\".cl", directory: Some(&folder), ..Source::new(text) };
    for clang in clangs() {
        let module = module(compiler_for(&clang).build(&source, ""));
        let place = |function: &clscope_ir::Function| {
            let at = function.instructions().last().unwrap().location;
            (module.files[at.file].name.clone(), module.files[at.file].line(at.line).unwrap())
        };
        let places: Vec<_> = module.functions.items().iter().map(place).collect();
        let header = (folder.join("put.h").display().to_string(), "void put(global int *p) { *p = 1; }");
        assert_eq!(
            places,
            [header, (source.name.into(), "kernel void k(global int *p) { put(p); } // no newline")]
        );
    }
}
