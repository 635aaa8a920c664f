-- The tables of rocpd's schema 3, and two of ours. `{uuid}` and `{guid}` name this set of tables,
-- so that AMD's tools can attach several files at once. A column `pid`, `tid` or `..._id` holds
-- the id of a row, except where it describes that process or thread itself.

CREATE TABLE rocpd_metadata{uuid} (
  id INTEGER PRIMARY KEY, tag TEXT, value TEXT
);
CREATE TABLE rocpd_string{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', string TEXT
);
CREATE TABLE rocpd_info_node{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', hash BIGINT, machine_id TEXT,
  system_name TEXT, hostname TEXT, "release" TEXT, version TEXT, hardware_name TEXT,
  domain_name TEXT
);
CREATE TABLE rocpd_info_process{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, ppid INTEGER, pid INTEGER,
  init BIGINT, fini BIGINT, start BIGINT, "end" BIGINT, command TEXT,
  environment JSONB DEFAULT '{}', extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_thread{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, ppid INTEGER, pid INTEGER,
  tid INTEGER, name TEXT, start BIGINT, "end" BIGINT, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_agent{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, type TEXT,
  absolute_index INTEGER, logical_index INTEGER, type_index INTEGER, uuid INTEGER, name TEXT,
  model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_queue{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, name TEXT,
  extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_stream{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, name TEXT,
  extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_pmc{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, agent_id INTEGER,
  target_arch TEXT, event_code INT, instance_id INTEGER, name TEXT, symbol TEXT, description TEXT,
  long_description TEXT, component TEXT, units TEXT, value_type TEXT, block TEXT, expression TEXT,
  is_constant INTEGER, is_derived INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_code_object{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, agent_id INTEGER,
  uri TEXT, load_base BIGINT, load_size BIGINT, load_delta BIGINT, storage_type TEXT,
  extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_info_kernel_symbol{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER,
  code_object_id INTEGER, kernel_name TEXT, display_name TEXT, kernel_object INTEGER,
  kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER, group_segment_size INTEGER,
  private_segment_size INTEGER, sgpr_count INTEGER, arch_vgpr_count INTEGER,
  accum_vgpr_count INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_track{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, tid INTEGER,
  name_id INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_event{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', category_id INTEGER, stack_id INTEGER,
  parent_stack_id INTEGER, correlation_id INTEGER, call_stack JSONB DEFAULT '{}',
  line_info JSONB DEFAULT '{}', extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_arg{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', event_id INTEGER, position INTEGER, type TEXT,
  name TEXT, value TEXT, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_pmc_event{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', event_id INTEGER, pmc_id INTEGER, value REAL,
  extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_region{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, tid INTEGER,
  start BIGINT, "end" BIGINT, name_id INTEGER, event_id INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_sample{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', track_id INTEGER, timestamp BIGINT,
  event_id INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_kernel_dispatch{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, tid INTEGER,
  agent_id INTEGER, kernel_id INTEGER, dispatch_id INTEGER, queue_id INTEGER, stream_id INTEGER,
  start BIGINT, "end" BIGINT, private_segment_size INTEGER, group_segment_size INTEGER,
  workgroup_size_x INTEGER, workgroup_size_y INTEGER, workgroup_size_z INTEGER, grid_size_x INTEGER,
  grid_size_y INTEGER, grid_size_z INTEGER, region_name_id INTEGER, event_id INTEGER,
  extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_memory_copy{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, tid INTEGER,
  start BIGINT, "end" BIGINT, name_id INTEGER, dst_agent_id INTEGER, dst_address INTEGER,
  src_agent_id INTEGER, src_address INTEGER, size INTEGER, queue_id INTEGER, stream_id INTEGER,
  region_name_id INTEGER, event_id INTEGER, extdata JSONB DEFAULT '{}'
);
CREATE TABLE rocpd_memory_allocate{uuid} (
  id INTEGER PRIMARY KEY, guid TEXT DEFAULT '{guid}', nid INTEGER, pid INTEGER, tid INTEGER,
  agent_id INTEGER, type TEXT, level TEXT, start BIGINT, "end" BIGINT, address INTEGER,
  size INTEGER, queue_id INTEGER, stream_id INTEGER, event_id INTEGER, extdata JSONB DEFAULT '{}'
);

-- rocpd has no place for CPU samples but a whole stack in each event, which is 100 times the size.
CREATE TABLE spanwise_cpu_time{uuid} (
  nid INTEGER, pid INTEGER, tid INTEGER, start BIGINT, duration BIGINT, blocked_id INTEGER,
  stack INTEGER
);
CREATE TABLE spanwise_frame{uuid} (
  stack INTEGER, depth INTEGER, function_id INTEGER, module_id INTEGER, file_id INTEGER,
  line INTEGER, PRIMARY KEY (stack, depth)
);

INSERT INTO rocpd_metadata{uuid} (tag, value)
VALUES ('schema_version', '3'), ('uuid', '{uuid}'), ('guid', '{guid}');
