-- The run of rocprofv3.json and csv/. The ids of rows differ from pids, tids and nodes on purpose.
CREATE TABLE rocpd_string_a1 (id INTEGER PRIMARY KEY, string);
INSERT INTO rocpd_string_a1 VALUES
  (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'), (3, 'hipMemcpy'), (4, 'hipLaunchKernel'),
  (5, 'roctxThreadRangeA'), (6, 'MEMORY_COPY_HOST_TO_DEVICE');
CREATE TABLE rocpd_info_node_a1 (id INTEGER PRIMARY KEY, hostname);
INSERT INTO rocpd_info_node_a1 VALUES (1, 'node1');
CREATE TABLE rocpd_info_process_a1 (id INTEGER PRIMARY KEY, ppid, pid, command, environment);
INSERT INTO rocpd_info_process_a1 VALUES (1, 40, 41, './app 3', '{"OMPI_COMM_WORLD_RANK": "5"}');
CREATE TABLE rocpd_info_thread_a1 (id INTEGER PRIMARY KEY, pid, tid, name);
INSERT INTO rocpd_info_thread_a1 VALUES (1, 1, 41, 'main'), (2, 1, 42, NULL);
CREATE TABLE rocpd_info_agent_a1 (id INTEGER PRIMARY KEY, type, absolute_index, type_index, name, product_name);
INSERT INTO rocpd_info_agent_a1 VALUES (10, 'CPU', 0, 0, 'Test CPU', ''), (11, 'GPU', 2, 0, 'gfx90a', 'Test GPU');
CREATE TABLE rocpd_info_kernel_symbol_a1 (id INTEGER PRIMARY KEY, kernel_name, display_name, arch_vgpr_count);
INSERT INTO rocpd_info_kernel_symbol_a1 VALUES (7, '_Z5scalePfi.kd', 'scale(float*, int)', 8);
CREATE TABLE rocpd_info_pmc_a1 (id INTEGER PRIMARY KEY, name);
INSERT INTO rocpd_info_pmc_a1 VALUES (5, 'SQ_WAVES');
CREATE TABLE rocpd_event_a1 (id INTEGER PRIMARY KEY, category_id, stack_id, correlation_id, extdata);
INSERT INTO rocpd_event_a1 VALUES
  (1, 2, 1, 0, '{"message": "café"}'), (2, 1, 2, 0, '{}'), (3, 1, 3, 0, '{}'), (4, 1, 4, 0, '{}'),
  (5, 2, 6, 0, '{"message": "done"}'), (6, NULL, 3, 0, '{}'), (7, NULL, 4, 0, '{}'), (8, NULL, 2, 0, '{}'),
  (9, NULL, 5, 0, '{}');
CREATE TABLE rocpd_region_a1 (pid, tid, start, "end", name_id, event_id);
INSERT INTO rocpd_region_a1 VALUES
  (1, 1, 1550151853000001, 1550151853100001, 5, 1), (1, 1, 1550151853001001, 1550151853009001, 3, 2),
  (1, 1, 1550151853010001, 1550151853013001, 4, 3), (1, 2, 1550151853014001, 1550151853016001, 4, 4);
CREATE TABLE rocpd_track_a1 (id INTEGER PRIMARY KEY, pid, tid, name_id);
INSERT INTO rocpd_track_a1 VALUES (1, 1, 1, 2);
CREATE TABLE rocpd_sample_a1 (track_id, timestamp, event_id);
INSERT INTO rocpd_sample_a1 VALUES (1, 1550151853090001, 5);
CREATE TABLE rocpd_kernel_dispatch_a1 (pid, agent_id, kernel_id, queue_id, stream_id, start, "end",
  workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, event_id);
INSERT INTO rocpd_kernel_dispatch_a1 VALUES
  (1, 11, 7, 1, 1, 1550151853020001, 1550151853030004, 64, 1, 1, 256, 1, 1, 6),
  (1, 11, 7, 1, 1, 1550151853040001, 1550151853047008, 64, 1, 1, 256, 1, 1, 7);
CREATE TABLE rocpd_pmc_event_a1 (event_id, pmc_id, value);
INSERT INTO rocpd_pmc_event_a1 VALUES (7, 5, 1.5), (7, 5, 2.5);
CREATE TABLE rocpd_memory_copy_a1 (pid, start, "end", name_id, src_agent_id, dst_agent_id, size, stream_id, event_id);
INSERT INTO rocpd_memory_copy_a1 VALUES (1, 1550151853002001, 1550151853007001, 6, 10, 11, 4096, 0, 8);
CREATE TABLE rocpd_memory_allocate_a1 (pid, type, level, start, "end", address, size, event_id);
INSERT INTO rocpd_memory_allocate_a1 VALUES (1, 'ALLOC', 'REAL', 1550151853050001, 1550151853051001, 0x7f0000001000, 512, 9);
