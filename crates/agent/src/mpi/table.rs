//! The functions that are recorded, what each does, and its parameters under the standard's names.
//!
//! The form with large counts, `_c`, is found by its name. Trailing parameters may be left out.

use super::collectives::Pattern::{self, *};
use Action::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Other,
    Init,
    Abort,
    /// Sends to its `dest`, receives from its `source`, or both.
    Transfer,
    /// Makes a persistent request to do that.
    Prepare,
    Start,
    Probe,
    /// Receives the message that a probe has claimed.
    Collect,
    Complete,
    Cancel,
    FreeRequest,
    Collective(Pattern),
    Duplicate,
    Create,
    FreeCommunicator,
}

#[rustfmt::skip]
const FUNCTIONS: &[(&str, Action, &str)] = &[
    ("Init Init_thread", Init, ""),
    ("Finalize", Other, ""),
    ("Abort", Abort, "communicator errorcode"),

    ("Send Bsend Ssend Rsend", Transfer, "buf count datatype dest tag comm"),
    ("Isend Ibsend Issend Irsend", Transfer, "buf count datatype dest tag comm request"),
    ("Recv", Transfer, "buf count datatype source tag comm status"),
    ("Irecv", Transfer, "buf count datatype source tag comm request"),
    ("Sendrecv", Transfer, "sendbuf sendcount sendtype dest sendtag recvbuf recvcount recvtype source recvtag comm status"),
    ("Isendrecv", Transfer, "sendbuf sendcount sendtype dest sendtag recvbuf recvcount recvtype source recvtag comm request"),
    ("Sendrecv_replace", Transfer, "buf count datatype dest sendtag source recvtag comm status"),
    ("Isendrecv_replace", Transfer, "buf count datatype dest sendtag source recvtag comm request"),
    ("Send_init Bsend_init Ssend_init Rsend_init", Prepare, "buf count datatype dest tag comm request"),
    ("Recv_init", Prepare, "buf count datatype source tag comm request"),
    ("Start", Start, "request"),
    ("Startall", Start, "count request"),
    ("Probe", Probe, "source tag comm status"),
    ("Iprobe", Probe, "source tag comm flag status"),
    ("Mprobe", Probe, "source tag comm message status"),
    ("Improbe", Probe, "source tag comm flag message status"),
    ("Mrecv", Collect, "buf count datatype message status"),
    ("Imrecv", Collect, "buf count datatype message request"),

    ("Wait", Complete, "request status"),
    ("Test", Complete, "request flag status"),
    ("Waitall", Complete, "count request status"),
    ("Testall", Complete, "count request flag status"),
    ("Waitany", Complete, "count request index status"),
    ("Testany", Complete, "count request index flag status"),
    ("Waitsome Testsome", Complete, "count request outcount index status"),
    ("Cancel", Cancel, "request"),
    ("Request_free", FreeRequest, "request"),

    ("Barrier +", Collective(Barrier), "comm"),
    ("Bcast +", Collective(Broadcast), "buf count datatype root comm"),
    ("Reduce +", Collective(Reduce), "sendbuf recvbuf count datatype op root comm"),
    ("Allreduce +", Collective(AllReduce), "sendbuf recvbuf count datatype op comm"),
    ("Scan Exscan +", Collective(Scan), "sendbuf recvbuf count datatype op comm"),
    ("Reduce_scatter_block +", Collective(ReduceScatter), "sendbuf recvbuf count datatype op comm"),
    ("Reduce_scatter +", Collective(ReduceScatter), "sendbuf recvbuf recvcounts datatype op comm"),
    ("Gather +", Collective(Gather), "sendbuf sendcount sendtype recvbuf recvcount recvtype root comm"),
    ("Gatherv +", Collective(Gather), "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype root comm"),
    ("Scatter +", Collective(Scatter), "sendbuf sendcount sendtype recvbuf recvcount recvtype root comm"),
    ("Scatterv +", Collective(Scatter), "sendbuf sendcounts displs sendtype recvbuf recvcount recvtype root comm"),
    ("Allgather +", Collective(AllGather), "sendbuf sendcount sendtype recvbuf recvcount recvtype comm"),
    ("Allgatherv +", Collective(AllGather), "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype comm"),
    ("Alltoall +", Collective(AllToAll), "sendbuf sendcount sendtype recvbuf recvcount recvtype comm"),
    ("Alltoallv +", Collective(AllToAll), "sendbuf sendcounts sdispls sendtype recvbuf recvcounts rdispls recvtype comm"),
    ("Alltoallw +", Collective(AllToAll), "sendbuf sendcounts sdispls sendtypes recvbuf recvcounts rdispls recvtypes comm"),
    ("Neighbor_allgather Neighbor_alltoall +", Other, "sendbuf sendcount sendtype recvbuf recvcount recvtype comm"),
    ("Neighbor_allgatherv +", Other, "sendbuf sendcount sendtype recvbuf recvcounts displs recvtype comm"),
    ("Neighbor_alltoallv +", Other, "sendbuf sendcounts sdispls sendtype recvbuf recvcounts rdispls recvtype comm"),
    ("Neighbor_alltoallw +", Other, "sendbuf sendcounts sdispls sendtypes recvbuf recvcounts rdispls recvtypes comm"),

    ("Comm_dup Comm_idup", Duplicate, "comm newcomm"),
    ("Comm_dup_with_info Comm_idup_with_info", Duplicate, "comm info newcomm"),
    ("Comm_create", Create, "comm group newcomm"),
    ("Comm_create_group", Create, "comm group tag newcomm"),
    ("Comm_split", Create, "comm color key newcomm"),
    ("Comm_split_type", Create, "comm split_type key info newcomm"),
    ("Comm_create_from_group", Create, "group stringtag info errhandler newcomm"),
    ("Cart_create", Create, "comm ndims dims periods reorder newcomm"),
    ("Cart_sub", Create, "comm remain_dims newcomm"),
    ("Graph_create", Create, "comm nnodes degrees edges reorder newcomm"),
    ("Dist_graph_create", Create, "comm n sources degrees destinations weights info reorder newcomm"),
    ("Dist_graph_create_adjacent", Create, "comm indegree sources sourceweights outdegree destinations destweights info reorder newcomm"),
    ("Intercomm_create", Create, "local_comm local_leader peer_comm remote_leader tag newcomm"),
    ("Intercomm_merge", Create, "comm high newcomm"),
    ("Comm_free Comm_disconnect", FreeCommunicator, "oldcomm"),

    ("Put Get Accumulate", Other, "buf count datatype target_rank"),
    ("Win_fence Win_start Win_complete Win_wait Win_lock Win_unlock Win_lock_all Win_unlock_all Win_flush Win_flush_all", Other, ""),
    ("File_open", Other, "comm"),
    ("File_close File_sync File_read File_write File_read_at File_write_at File_read_all File_write_all File_read_at_all File_write_at_all", Other, ""),
];

/// The parameters that are numbers, but for counts. The rest are pointers and handles.
const INTEGERS: &str = "dest source tag sendtag recvtag root errorcode color key split_type ndims \
    nnodes n indegree outdegree reorder local_leader remote_leader high target_rank";

macro_rules! parameters {
    ($($variant:ident $names:literal)*) => {
        /// The parameters that the agent reads.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Parameter { $($variant,)* }

        /// The names that each goes by.
        pub const PARAMETERS: &[&str] = &[$($names,)*];
    };
}

parameters! {
    SendBuffer "sendbuf" SendCount "sendcount count" SendCounts "sendcounts"
    SendType "sendtype datatype" SendTypes "sendtypes" Destination "dest" SendTag "sendtag tag"
    ReceiveBuffer "recvbuf" ReceiveCount "recvcount count" ReceiveCounts "recvcounts"
    ReceiveType "recvtype datatype" ReceiveTypes "recvtypes" Source "source" ReceiveTag "recvtag tag"
    Root "root" Communicator "comm" NewCommunicator "newcomm" OldCommunicator "oldcomm"
    Count "count" Request "request" Status "status" Message "message" Flag "flag" Index "index"
    IndexCount "outcount"
}

pub struct Row {
    pub name: String,
    pub action: Action,
    pub parameters: Vec<&'static str>,
}

/// A `+` among the names stands for the nonblocking forms of the others.
pub fn rows() -> impl Iterator<Item = Row> {
    FUNCTIONS.iter().flat_map(|&(names, action, parameters)| {
        let row = move |name, more: Option<_>| Row {
            name,
            action,
            parameters: parameters.split_whitespace().chain(more).collect(),
        };
        names.split(' ').filter(|&name| name != "+").flat_map(move |name| {
            let nonblocking = names
                .ends_with('+')
                .then(|| row(format!("MPI_I{}", name.to_ascii_lowercase()), Some("request")));
            [row(format!("MPI_{name}"), None)].into_iter().chain(nonblocking)
        })
    })
}

pub fn is_integer(parameter: &str) -> bool {
    INTEGERS.split(' ').any(|name| name == parameter)
}

pub fn is_count(parameter: &str) -> bool {
    matches!(parameter, "count" | "sendcount" | "recvcount")
}
