-- rocpd's views, with AMD's columns. A file of ours has one set of tables, so no join needs `guid`.

CREATE VIEW processes AS
SELECT p.nid, machine_id, system_name, hostname, n.release AS system_release,
  n.version AS system_version, p.guid, ppid, pid, init, start, p.end, fini, command
FROM rocpd_info_process p JOIN rocpd_info_node n ON n.id = p.nid;

CREATE VIEW threads AS
SELECT t.nid, machine_id, system_name, hostname, n.release AS system_release,
  n.version AS system_version, t.guid, p.ppid, p.pid, tid, t.start, t.end, name
FROM rocpd_info_thread t
JOIN rocpd_info_process p ON p.id = t.pid
JOIN rocpd_info_node n ON n.id = t.nid;

CREATE VIEW code_objects AS
SELECT o.id, o.guid, o.nid, p.pid, a.absolute_index AS agent_abs_index, uri, load_base, load_size,
  load_delta, storage_type AS storage_type_str, NULL AS code_object_size, NULL AS storage_type,
  NULL AS memory_base, NULL AS memory_size
FROM rocpd_info_code_object o
JOIN rocpd_info_agent a ON a.id = o.agent_id
JOIN rocpd_info_process p ON p.id = o.pid;

CREATE VIEW kernel_symbols AS
SELECT s.id, s.guid, s.nid, p.pid, code_object_id, kernel_name, display_name, kernel_object,
  kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size,
  sgpr_count, arch_vgpr_count, accum_vgpr_count, NULL AS kernel_symbol_size, s.id AS kernel_id,
  NULL AS kernel_code_entry_byte_offset, display_name AS formatted_kernel_name,
  display_name AS demangled_kernel_name,
  json_extract(s.extdata, '$.truncated_kernel_name') AS truncated_kernel_name,
  NULL AS kernel_address
FROM rocpd_info_kernel_symbol s JOIN rocpd_info_process p ON p.id = s.pid;

-- An event with its category as text, for the views below.
CREATE VIEW spanwise_events AS
SELECT e.*, c.string AS category FROM rocpd_event e JOIN rocpd_string c ON c.id = e.category_id;

CREATE VIEW regions AS
SELECT r.id, r.guid, category, s.string AS name, r.nid, p.pid, t.tid, r.start, r.end,
  r.end - r.start AS duration, event_id, stack_id, parent_stack_id, correlation_id AS corr_id,
  e.extdata, call_stack, line_info
FROM rocpd_region r
JOIN spanwise_events e ON e.id = r.event_id
JOIN rocpd_string s ON s.id = r.name_id
JOIN rocpd_info_process p ON p.id = r.pid
JOIN rocpd_info_thread t ON t.id = r.tid;

CREATE VIEW region_args AS
SELECT r.id, r.guid, r.nid, p.pid, type, name, value
FROM rocpd_region r JOIN rocpd_arg a USING (event_id) JOIN rocpd_info_process p ON p.id = r.pid;

CREATE VIEW samples AS
SELECT m.id, m.guid, category, s.string AS name, k.nid, p.pid, t.tid, timestamp, event_id, stack_id,
  parent_stack_id, correlation_id AS corr_id, e.extdata, call_stack, line_info
FROM rocpd_sample m
JOIN spanwise_events e ON e.id = m.event_id
JOIN rocpd_track k ON k.id = m.track_id
JOIN rocpd_string s ON s.id = k.name_id
JOIN rocpd_info_process p ON p.id = k.pid
JOIN rocpd_info_thread t ON t.id = k.tid;

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "END",
  0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW kernels AS
SELECT k.id, k.guid, t.tid, category, r.string AS region, display_name AS name, k.nid, p.pid,
  absolute_index AS agent_abs_index, logical_index AS agent_log_index,
  type_index AS agent_type_index, a.type AS agent_type, code_object_id, kernel_id, dispatch_id,
  stream_id, queue_id, q.name AS queue, m.name AS stream, k.start, k.end,
  k.end - k.start AS duration, grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
  workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y, workgroup_size_z AS workgroup_z,
  k.group_segment_size AS lds_size, k.private_segment_size AS scratch_size,
  arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count,
  s.group_segment_size AS static_lds_size, s.private_segment_size AS static_scratch_size, stack_id,
  parent_stack_id, correlation_id AS corr_id
FROM rocpd_kernel_dispatch k
JOIN spanwise_events e ON e.id = k.event_id
JOIN rocpd_info_kernel_symbol s ON s.id = k.kernel_id
JOIN rocpd_string r ON r.id = k.region_name_id
JOIN rocpd_info_agent a ON a.id = k.agent_id
JOIN rocpd_info_queue q ON q.id = k.queue_id
JOIN rocpd_info_stream m ON m.id = k.stream_id
JOIN rocpd_info_process p ON p.id = k.pid
JOIN rocpd_info_thread t ON t.id = k.tid;

CREATE VIEW events_args AS
SELECT event_id, category, stack_id, parent_stack_id, correlation_id, position AS arg_position,
  type AS arg_type, name AS arg_name, value AS arg_value, call_stack, line_info, a.extdata
FROM rocpd_arg a JOIN spanwise_events e ON e.id = a.event_id;

CREATE VIEW stream_args AS
SELECT a.id AS argument_id, event_id, position AS arg_position, type AS arg_type,
  value AS arg_value, m.id AS stream_id, m.nid, p.pid, m.name AS stream_name, m.extdata
FROM rocpd_arg a
JOIN rocpd_info_stream m ON m.id = json_extract(a.extdata, '$.stream_id')
JOIN rocpd_info_process p ON p.id = m.pid;

CREATE VIEW memory_copies AS
SELECT c.id, c.guid, category, c.nid, p.pid, t.tid, c.start, c.end, c.end - c.start AS duration,
  s.string AS name, r.string AS region_name, stream_id, queue_id, m.name AS stream_name,
  q.name AS queue_name, size,
  dst.name AS dst_device, dst.absolute_index AS dst_agent_abs_index,
  dst.logical_index AS dst_agent_log_index, dst.type_index AS dst_agent_type_index,
  dst.type AS dst_agent_type, dst_address,
  src.name AS src_device, src.absolute_index AS src_agent_abs_index,
  src.logical_index AS src_agent_log_index, src.type_index AS src_agent_type_index,
  src.type AS src_agent_type, src_address, stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_copy c
JOIN spanwise_events e ON e.id = c.event_id
JOIN rocpd_string s ON s.id = c.name_id
JOIN rocpd_string r ON r.id = c.region_name_id
JOIN rocpd_info_agent dst ON dst.id = c.dst_agent_id
JOIN rocpd_info_agent src ON src.id = c.src_agent_id
JOIN rocpd_info_queue q ON q.id = c.queue_id
JOIN rocpd_info_stream m ON m.id = c.stream_id
JOIN rocpd_info_process p ON p.id = c.pid
JOIN rocpd_info_thread t ON t.id = c.tid;

CREATE VIEW memory_allocations AS
SELECT m.id, m.guid, category, m.nid, p.pid, t.tid, m.start, m.end, m.end - m.start AS duration,
  m.type, level, a.name AS agent_name, absolute_index AS agent_abs_index,
  logical_index AS agent_log_index, type_index AS agent_type_index, a.type AS agent_type, address,
  size, queue_id, NULL AS queue_name, stream_id, NULL AS stream_name, stack_id, parent_stack_id,
  correlation_id AS corr_id
FROM rocpd_memory_allocate m
JOIN spanwise_events e ON e.id = m.event_id
JOIN rocpd_info_process p ON p.id = m.pid
JOIN rocpd_info_thread t ON t.id = m.tid
LEFT JOIN rocpd_info_agent a ON a.id = m.agent_id;

CREATE VIEW scratch_memory AS
SELECT id, guid, nid, pid, type AS operation, agent_name, agent_abs_index, agent_log_index,
  agent_type_index, agent_type, queue_id, tid, NULL AS alloc_flags, start, "end", duration, size,
  address, corr_id AS correlation_id, stack_id, parent_stack_id, corr_id, category,
  '{}' AS event_extdata
FROM memory_allocations WHERE level = 'SCRATCH';

CREATE VIEW pmc_info AS
SELECT i.id, i.guid, i.nid, p.pid, absolute_index AS agent_abs_index, is_constant, is_derived,
  i.name, description, block, expression
FROM rocpd_info_pmc i
JOIN rocpd_info_agent a ON a.id = i.agent_id
JOIN rocpd_info_process p ON p.id = i.pid;

CREATE VIEW pmc_events AS
SELECT v.id, v.guid, pmc_id, v.event_id, category, k.name, k.nid, k.pid, dispatch_id, start, k.end,
  duration, i.name AS counter_name, value AS counter_value
FROM rocpd_pmc_event v
JOIN rocpd_info_pmc i ON i.id = v.pmc_id
JOIN kernels k ON k.id = v.event_id;

CREATE VIEW counters_collection AS
SELECT v.id, v.guid, dispatch_id, kernel_id, v.event_id, corr_id AS correlation_id, stack_id,
  parent_stack_id, k.pid, tid, agent_id, agent_abs_index, agent_log_index, agent_type_index,
  agent_type, queue_id, grid_x AS grid_size_x, grid_y AS grid_size_y, grid_z AS grid_size_z,
  grid_x * grid_y * grid_z AS grid_size, k.name AS kernel_name, region AS kernel_region,
  workgroup_x AS workgroup_size_x, workgroup_y AS workgroup_size_y, workgroup_z AS workgroup_size_z,
  workgroup_x * workgroup_y * workgroup_z AS workgroup_size, lds_size AS lds_block_size,
  scratch_size, vgpr_count, accum_vgpr_count, sgpr_count, i.name AS counter_name,
  symbol AS counter_symbol, component, description, block, expression, value_type,
  i.id AS counter_id, value, start, k.end, is_constant, is_derived, duration, category, k.nid,
  v.extdata, code_object_id
FROM rocpd_pmc_event v
JOIN rocpd_info_pmc i ON i.id = v.pmc_id
JOIN kernels k ON k.id = v.event_id;

-- As in AMD's, these two are in microseconds.
CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
  avg(duration) / 1e3 AS average, 100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM kernels GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
  avg(duration) / 1e3 AS average, 100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM (
  SELECT name, duration FROM kernels
  UNION ALL SELECT name, duration FROM memory_copies
  UNION ALL SELECT name, duration FROM regions
) GROUP BY name ORDER BY total_duration DESC;

-- As in AMD's, overlapping work counts twice, and a copy is charged to where it goes.
CREATE VIEW busy AS
WITH work AS (
  SELECT agent_id, start, "end" FROM rocpd_kernel_dispatch
  UNION ALL SELECT dst_agent_id, start, "end" FROM rocpd_memory_copy
), wall AS (SELECT max("end") - min(start) AS WallTime FROM work)
SELECT agent_id, type, sum("end" - start) AS GpuTime, WallTime,
  1.0 * sum("end" - start) / WallTime AS Busy
FROM work JOIN rocpd_info_agent a ON a.id = agent_id, wall GROUP BY agent_id;

-- The rest are ours.

CREATE VIEW ranks AS
SELECT DISTINCT json_extract(extdata, '$.rank') AS rank, nid, pid
FROM rocpd_info_process WHERE json_extract(extdata, '$.rank') IS NOT NULL;

CREATE VIEW counter_values AS
SELECT i.name, units AS unit, i.nid, p.pid, iif(a.type = 'GPU', type_index, NULL) AS gpu, timestamp,
  value
FROM rocpd_pmc_event v
JOIN rocpd_sample m ON m.id = v.event_id
JOIN rocpd_info_pmc i ON i.id = v.pmc_id
JOIN rocpd_info_agent a ON a.id = i.agent_id
JOIN rocpd_info_process p ON p.id = i.pid;

CREATE VIEW stack_frames AS
SELECT stack, depth, n.string AS function, m.string AS module, s.string AS file, line
FROM spanwise_frame f
JOIN rocpd_string n ON n.id = f.function_id
LEFT JOIN rocpd_string m ON m.id = f.module_id
LEFT JOIN rocpd_string s ON s.id = f.file_id;

CREATE VIEW cpu_time AS
SELECT c.nid, p.pid, t.tid, c.start, duration, b.string AS blocked, c.stack,
  (SELECT function FROM stack_frames f WHERE f.stack = c.stack AND depth = 0) AS function
FROM spanwise_cpu_time c
JOIN rocpd_info_process p ON p.id = c.pid
JOIN rocpd_info_thread t ON t.id = c.tid
LEFT JOIN rocpd_string b ON b.id = c.blocked_id;
