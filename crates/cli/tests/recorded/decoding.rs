//! What lines say.

use clscope_testkit::Run;

use crate::support::{expect_lines, total, trace, with_program};

#[test]
fn arguments_are_decoded_by_their_types() {
    let sandbox = with_program("calls");
    let text = trace(&sandbox, &["./calls", "decoded"]);
    expect_lines(
        &text,
        &[
            "clGetDeviceIDs(platform#1, CL_DEVICE_TYPE_ALL, 1, {device#1}, NULL) = CL_SUCCESS",
            "clCreateBuffer(context#1, CL_MEM_READ_WRITE, 256, NULL, NULL) = mem#1",
            r#"clBuildProgram(program#1, 0, NULL, "-DUNUSED", NULL, NULL) = CL_SUCCESS"#,
            "clSetKernelArg(kernel#1<fill>, 0, 8, {mem#1}) = CL_SUCCESS",
            "clSetKernelArg(kernel#1<fill>, 1, 4, {7}) = CL_SUCCESS",
            "clSetKernelArg(kernel#2<fill>, 1, 4, {0x3fc00000 /* 1.5f */}) = CL_SUCCESS",
            "clSetKernelArg(kernel#2<fill>, 1, 4, {-3}) = CL_SUCCESS",
            "clCreateContext({CL_CONTEXT_PLATFORM, platform#1, 0}, 1, {device#1}, NULL, NULL, {CL_SUCCESS}) = context#2",
            "clCreateCommandQueueWithProperties(context#1, device#1, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}, NULL) = queue#2",
            "clCreateSubDevices(device#1, {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0}, 4, {device#2}, NULL) = CL_SUCCESS",
            "clCreateSubDevices(NULL, {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0}, 0, NULL, NULL) = CL_INVALID_DEVICE",
            "clCreateBuffer(context#1, CL_MEM_READ_ONLY|CL_MEM_HOST_WRITE_ONLY|0x1000000000000000, 8, NULL, {CL_INVALID_VALUE}) = NULL (CL_INVALID_VALUE)",
            "clCreateSubBuffer(mem#1, 0, CL_BUFFER_CREATE_TYPE_REGION, {origin=128, size=64}, NULL) = mem#2",
            r#"clCreateKernel(program#1, "no \"such\"\n\x1bkernel", NULL) = NULL (CL_INVALID_KERNEL_NAME)"#,
            "clCreateKernelsInProgram(program#1, 4, {kernel#2<fill>}, NULL) = CL_SUCCESS",
            "clEnqueueNDRangeKernel(queue#1, kernel#1<fill>, 1, NULL, {64}, {48}, 0, NULL, NULL) = CL_INVALID_WORK_GROUP_SIZE",
            // The wait list and the new event are one variable.
            "clEnqueueMarkerWithWaitList(queue#1, 1, {event#1}, {event#2}) = CL_SUCCESS",
            "clWaitForEvents(1, {event#2}) = CL_SUCCESS",
            "clGetEventInfo(event#2, CL_EVENT_COMMAND_TYPE, 4, {CL_COMMAND_MARKER}, NULL) = CL_SUCCESS",
            "clGetKernelInfo(kernel#1<fill>, CL_KERNEL_FUNCTION_NAME, 1, <ptr>, NULL) = CL_INVALID_VALUE",
            r#"clGetKernelInfo(kernel#1<fill>, CL_KERNEL_FUNCTION_NAME, 64, "fill", NULL) = CL_SUCCESS"#,
            "clGetKernelInfo(kernel#1<fill>, 0x7777, 8, <ptr>, NULL) = CL_INVALID_VALUE",
            "clEnqueueUnmapMemObject(queue#1, mem#1, map#1, 0, NULL, NULL) = CL_SUCCESS",
            "clSetKernelArgSVMPointer(kernel#1<fill>, 0, svm#1+64) = CL_SUCCESS",
            "clSVMFree(context#1, svm#1) = void",
            "clReleaseMemObject(mem#4) = CL_SUCCESS",
            "clReleaseMemObject(mem#5) = CL_SUCCESS",
        ],
    );
    assert!(text.contains("{image_channel_order=CL_RGBA, image_channel_data_type=CL_FLOAT}, {image_type=CL_MEM_OBJECT_IMAGE2D, image_width=4,"));
    assert!(text.contains(r#"clGetICDLoaderInfoOCLICD(CL_ICDL_OCL_VERSION, 64, "OpenCL "#), "{text}");
    assert_eq!(text, trace(&sandbox, &["./calls", "decoded"]), "two runs differ");
}

#[test]
fn a_failed_build_shows_its_log() {
    let text = trace(&with_program("calls"), &["./calls", "failed_build"]);
    let (_, log) = text.split_once("= CL_BUILD_PROGRAM_FAILURE\n | ").unwrap();
    assert!(log.contains("undeclared identifier 'undeclared_thing'"), "{text}");
}

#[test]
fn a_refused_binary_shows_each_devices_status() {
    expect_lines(
        &trace(&with_program("calls"), &["./calls", "refused_binary"]),
        &[
            "clCreateProgramWithBinary(context#1, 1, {device#1}, {40}, {<ptr>}, {CL_INVALID_BINARY}, NULL) = NULL (CL_INVALID_BINARY)",
            "clCreateProgramWithBinary(context#1, 1, {device#1}, {40}, {<ptr>}, NULL, NULL) = NULL (CL_INVALID_BINARY)",
            "clCreateProgramWithBinary(NULL, 1, {device#1}, {40}, {<ptr>}, <ptr>, NULL) = NULL (CL_INVALID_CONTEXT)",
        ],
    );
}

#[test]
fn verbose_lines_have_whole_arrays() {
    let sandbox = with_program("calls");
    assert!(
        trace(&sandbox, &["./calls", "long_wait_list"]).ends_with("event#31, event#32, ...}) = CL_SUCCESS\n")
    );
    let text = trace(&sandbox, &["-v", "./calls", "long_wait_list"]);
    let wait = text.lines().last().unwrap();
    assert!(
        wait.starts_with("[tid ") && wait.contains("clWaitForEvents(num_events=100, event_list={event#1@0x"),
        "{wait}"
    );
    assert_eq!(wait.matches("event#").count(), 100);
}

#[test]
fn polls_are_one_line_and_many_calls() {
    let sandbox = with_program("calls");
    let poll =
        "clGetEventInfo(event#1, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, {CL_SUBMITTED}, NULL) = CL_SUCCESS";
    let text = trace(&sandbox, &["-C", "./calls", "polling"]);
    expect_lines(&text, &[&format!("{poll} (500 times)")]);
    assert!(text.contains("{CL_COMPLETE}, NULL) = CL_SUCCESS\ndone\n"), "{text}");
    assert_eq!(total(&text, "clGetEventInfo"), (501, 0));
    assert_eq!(trace(&sandbox, &["--no-collapse", "./calls", "polling"]).matches(poll).count(), 500);
    let json =
        trace(&sandbox, &["--json", "-o", "/dev/stdout", "-e", "clGetEventInfo", "./calls", "polling"]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(json.lines().next().unwrap()).unwrap()["count"],
        500
    );
}

#[test]
fn arguments_are_read_where_a_container_forbids_the_usual_way() {
    let sandbox = with_program("calls");
    sandbox.compile(crate::support::source("contained.c"), "contained", &[]);
    expect_lines(
        &trace(&sandbox, &["./contained", "./calls", "rejected"]),
        &["clCreateKernel(NULL, \"xxxxxxxx\"..., {CL_INVALID_PROGRAM}) = NULL (CL_INVALID_PROGRAM)"],
    );
}

#[test]
fn rejected_calls_stay_rejected() {
    let sandbox = with_program("calls");
    let plain = sandbox.command("./calls").arg("rejected").run().expect_status(0).stdout;
    assert!(plain.lines().all(|status| status.starts_with('-')), "{plain}");
    assert_eq!(trace(&sandbox, &["-v", "-o", "trace.txt", "./calls", "rejected"]), plain);
    assert_eq!(
        sandbox.clscope(&["profile", "--no-html", "./calls", "rejected"]).run().expect_status(0).stdout,
        plain
    );
    expect_lines(
        &trace(&sandbox, &["./calls", "rejected"]),
        &[
            "clEnqueueNDRangeKernel(NULL, kernel#1<fill>, 1, 0x10, 0x10, 0x10, 1073741824, 0x10, <ptr>) = CL_INVALID_COMMAND_QUEUE",
            r#"clCreateKernel(NULL, "xxxxxxxx"..., {CL_INVALID_PROGRAM}) = NULL (CL_INVALID_PROGRAM)"#,
        ],
    );
}

#[test]
fn source_past_the_limit_is_cut_and_marked() {
    let sandbox = with_program("calls");
    trace(&sandbox, &["-v", "-o", "trace.txt", "./calls", "source_past_the_limit"]);
    let text = sandbox.read("trace.txt");
    assert_eq!(text.matches("\"..., ...}, lengths=NULL, errcode_ret=NULL) = program#").count(), 4);
    assert_eq!(text.matches("clReleaseProgram(").count(), 4);
}

#[test]
fn an_earlier_signature_of_an_extension_is_kept_to() {
    let text = trace(&with_program("calls"), &["./calls", "command_buffer"]);
    assert!(text.contains("mem#1, {1234}, 4, 0, 128, 1, {1}, NULL, NULL) = CL_SUCCESS"), "{text}");
}
