<?xml version="1.0" encoding="UTF-8"?>
<!-- What drivers offer and the registry lacks, in the registry's own schema. -->
<registry>
  <types>
    <type category="define">typedef struct _cl_file_amd* <name>cl_file_amd</name>;</type>
    <type category="define">typedef cl_uint <name>cl_file_flags_amd</name>;</type>
    <type category="define">typedef cl_uint <name>cl_file_info_amd</name>;</type>
  </types>
  <commands>
    <alias name="clSVMAllocAMD" of="clSVMAlloc"/>
    <alias name="clSVMFreeAMD" of="clSVMFree"/>
    <alias name="clEnqueueSVMFreeAMD" of="clEnqueueSVMFree"/>
    <alias name="clEnqueueSVMMemcpyAMD" of="clEnqueueSVMMemcpy"/>
    <alias name="clEnqueueSVMMemFillAMD" of="clEnqueueSVMMemFill"/>
    <alias name="clEnqueueSVMMapAMD" of="clEnqueueSVMMap"/>
    <alias name="clEnqueueSVMUnmapAMD" of="clEnqueueSVMUnmap"/>
    <alias name="clSetKernelArgSVMPointerAMD" of="clSetKernelArgSVMPointer"/>
    <alias name="clSetKernelExecInfoAMD" of="clSetKernelExecInfo"/>
    <command>
      <proto>cl_file_amd <name>clCreateSsgFileObjectAMD</name></proto>
      <param>cl_context <name>context</name></param>
      <param>cl_file_flags_amd <name>flags</name></param>
      <param>const wchar_t* <name>file_name</name></param>
      <param>cl_int* <name>errcode_ret</name></param>
    </command>
    <command>
      <proto>cl_int <name>clGetSsgFileObjectInfoAMD</name></proto>
      <param>cl_file_amd <name>file</name></param>
      <param>cl_file_info_amd <name>param_name</name></param>
      <param>size_t <name>param_value_size</name></param>
      <param>void* <name>param_value</name></param>
      <param>size_t* <name>param_value_size_ret</name></param>
    </command>
    <command>
      <proto>cl_int <name>clRetainSsgFileObjectAMD</name></proto>
      <param>cl_file_amd <name>file</name></param>
    </command>
    <alias name="clReleaseSsgFileObjectAMD" of="clRetainSsgFileObjectAMD"/>
    <command>
      <proto>cl_int <name>clEnqueueReadSsgFileAMD</name></proto>
      <param>cl_command_queue <name>command_queue</name></param>
      <param>cl_mem <name>buffer</name></param>
      <param>cl_bool <name>blocking</name></param>
      <param>size_t <name>buffer_offset</name></param>
      <param>size_t <name>size</name></param>
      <param>cl_file_amd <name>file</name></param>
      <param>size_t <name>file_offset</name></param>
      <param>cl_uint <name>num_events_in_wait_list</name></param>
      <param>const cl_event* <name>event_wait_list</name></param>
      <param>cl_event* <name>event</name></param>
    </command>
    <alias name="clEnqueueWriteSsgFileAMD" of="clEnqueueReadSsgFileAMD"/>

    <!-- Signatures that provisional extensions had before some version, and that drivers still ship. -->
    <alias name="clCommandBarrierWithWaitListKHR_0_9_4" of="clCommandBarrierWithWaitListKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandCopyBufferKHR_0_9_4" of="clCommandCopyBufferKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandCopyBufferRectKHR_0_9_4" of="clCommandCopyBufferRectKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandCopyBufferToImageKHR_0_9_4" of="clCommandCopyBufferToImageKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandCopyImageKHR_0_9_4" of="clCommandCopyImageKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandCopyImageToBufferKHR_0_9_4" of="clCommandCopyImageToBufferKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandFillBufferKHR_0_9_4" of="clCommandFillBufferKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandFillImageKHR_0_9_4" of="clCommandFillImageKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandSVMMemcpyKHR_0_9_4" of="clCommandSVMMemcpyKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <alias name="clCommandSVMMemFillKHR_0_9_4" of="clCommandSVMMemFillKHR" without="properties" until="cl_khr_command_buffer 0.9.5"/>
    <command until="cl_khr_command_buffer_mutable_dispatch 0.9.2">
      <proto>cl_int <name>clUpdateMutableCommandsKHR_0_9_1</name></proto>
      <param>cl_command_buffer_khr <name>command_buffer</name></param>
      <param>const void* <name>mutable_config</name></param>
    </command>
  </commands>
</registry>
