//! What is recorded of each call, in each language.

use super::launch::{Place::*, *};
use crate::harness::*;

#[test]
fn every_message_has_the_right_arrow() {
    for (mpi, place) in [(Mpi::Open, Inside), (Mpi::Mpich, Inside), (Mpi::Open, Outside)] {
        let job = Job::new(mpi);
        let recording = job.record(place, 3, &[], &[&job.build("messages.c", &[])]);
        recording.assert_clean();
        let acts = acts(&recording);
        assert_eq!(arrows(&acts), Vec::from_iter(1..=28));
        assert_eq!(acts.iter().filter(|act| act.name.starts_with("message ")).count(), 2 * 28);

        let shown = |rank, name, keys| named(&acts, rank, name)[0].show(keys);
        let keys = "communicator peer tag sent_bytes received_bytes";
        assert_eq!(shown(0, "MPI_Send", keys), "MPI_COMM_WORLD 1 1 1 0");
        assert_eq!(shown(1, "MPI_Recv", keys), "MPI_COMM_WORLD 0 3 0 6");
        assert_eq!(shown(1, "MPI_Wait", keys), "0 4");
        assert_eq!(shown(1, "MPI_Sendrecv", "peer receive_peer received_bytes"), "2 27");
        assert_eq!(acts.iter().filter(|act| act.args.contains_key("error")).count(), 2 * 3);
        assert_eq!(["MPI_Test", "MPI_Testall"].map(|name| recording.count("calls", name)), [0, 1]);

        let arrows = "select count(*) from flow join slice o on slice_out = o.id \
            join slice i on slice_in = i.id where o.name = 'message sent' and i.depth > 0 and \
            extract_arg(o.arg_set_id, 'debug.bytes') = extract_arg(i.arg_set_id, 'debug.bytes')";
        assert_eq!(recording.perfetto(&[], [arrows]), ["28"]);
    }
}

#[test]
fn threads_that_share_a_communicator_keep_their_arrows() {
    for mpi in BOTH {
        let job = Job::new(mpi);
        let recording = job.record(Inside, 1, &[], &[&job.build("threads.c", &["-pthread"])]);
        recording.assert_clean();
        assert_eq!(arrows(&acts(&recording)), Vec::from_iter(1..=4_000));
    }
}

#[test]
fn a_new_tag_for_each_message_costs_no_arrows() {
    let job = Job::new(Mpi::Open);
    let recording = job.record(Inside, 1, &[], &[&job.build("tags.c", &[])]);
    assert_eq!(arrows(&acts(&recording)).len(), 70_000);
}

#[test]
fn a_library_of_an_unknown_kind_is_left_alone_and_reported() {
    let scratch = Scratch::new();
    let library =
        scratch.compile(&source("tests/mpi/unknown.c"), "libother.so", &["-shared", "-fPIC"]);
    let script = format!("import ctypes; print(ctypes.CDLL('{library}').PMPI_Init())");
    let recording = scratch.record(&["python3", "-c", &script]);
    assert_eq!(recording.stdout, "42\n");
    recording.assert_warns("neither Open MPI's nor MPICH's");
}

#[test]
fn collectives_have_their_bytes() {
    // For ranks 0 and 1, of which 1 is the root: the root, the bytes sent and those received.
    let expected = [
        ("MPI_Bcast", ["1 0 20", "1 20 0"]),
        ("MPI_Reduce", ["1 24 0", "1 24 24"]),
        ("MPI_Allreduce", ["28 28", "28 28"]),
        ("MPI_Gather", ["1 8 0", "1 8 24"]),
        ("MPI_Scatterv", ["1 0 4", "1 24 8"]),
        ("MPI_Allgatherv", ["4 24", "8 24"]),
        ("MPI_Alltoall", ["24 24", "24 24"]),
        ("MPI_Alltoallw", ["17 3", "17 12"]),
        ("MPI_Reduce_scatter", ["24 4", "24 8"]),
        ("MPI_Iallgather", ["4 12", "4 12"]),
    ];
    for mpi in BOTH {
        let job = Job::new(mpi);
        let recording = job.record(Inside, 3, &[], &[&job.build("collectives.c", &[])]);
        let acts = acts(&recording);
        for (name, bytes) in expected {
            let shown = |rank| named(&acts, rank, name)[0].show("root sent_bytes received_bytes");
            assert_eq!([0, 1].map(shown), bytes, "{name}");
        }
        assert_eq!(recording.column("collectives", "received_bytes")["MPI_Bcast"], 40);
    }
}

#[track_caller]
fn assert_pair(recording: &Recording) {
    recording.assert_clean();
    let counts = ["Send", "Irecv", "Wait", "Allreduce", "Finalize"]
        .map(|name| recording.count("calls", &format!("MPI_{name}")));
    assert_eq!(counts, [1, 1, 1, 2, 2]);
    assert_eq!(recording.column("collectives", "sent_bytes")["MPI_Allreduce"], 24);
    assert_eq!(arrows(&acts(recording)), [12]);
}

#[test]
fn each_fortran_binding_is_recorded_once() {
    for mpi in BOTH {
        let job = Job::new(mpi);
        for binding in ["-DINCLUDE", "-DMODULE", "-DF08"] {
            println!("{binding}");
            assert_pair(&job.record(Inside, 2, &[], &[&job.build("pair.F90", &[binding])]));
        }
    }
}

#[test]
fn mpi4py_loads_the_library_late() {
    let libraries = ["libmpi.so.40".into(), installed("mpich/lib/libmpi.so.12")];
    for (mpi, library) in BOTH.into_iter().zip(libraries) {
        let path = format!("PYTHONPATH={}", installed("mpi4py"));
        let library = format!("MPI4PY_LIBMPI={library}");
        let program = ["env", &path, &library, "python3", &source("tests/mpi/pair.py")];
        assert_pair(&Job::new(mpi).record(Inside, 2, &[], &program));
    }
}

#[test]
fn calls_are_chosen_and_described_as_those_of_other_domains() {
    let job = Job::new(Mpi::Open);
    let program = job.build("messages.c", &["-g"]);
    let options = ["--domains=-MPI_Wait*,MPI_Test", "--args", "--backtrace=MPI_Mrecv"];
    let recording = job.record(Inside, 3, &options, &[&program]);
    assert_eq!(["MPI_Wait", "MPI_Test"].map(|name| recording.count("calls", name)), [0, 20]);
    let acts = acts(&recording);
    assert_eq!(named(&acts, 0, "MPI_Issend")[0].show("count dest tag"), "6 1 3");
    // The messages that those waits received are left out, and the rest keep their arrows.
    assert_eq!(arrows(&acts), [5, 6, 7, 12, 13, 14, 15, 16, 17, 21, 22, 23, 24, 25, 26, 27, 28]);
    let frames = recording.report()["backtraces"][0]["frames"].to_string();
    assert!(frames.contains("\"claimed\""), "{frames}");

    job.record(Inside, 3, &["--domains=-mpi"], &[&program]).assert_counts("calls", &[]);
}

#[test]
fn another_tool_still_runs() {
    let job = Job::new(Mpi::Open);
    let tool = job.build("tool.c", &["-shared", "-fPIC"]);
    let preload = format!("LD_PRELOAD={tool}");
    let program = ["env", &preload, &job.build("collectives.c", &["-Wl,-z,now"])];
    let recording = job.record(Inside, 3, &[], &program);
    assert_eq!(recording.stdout, "the tool ran\n".repeat(3));
    assert_eq!(recording.count("calls", "MPI_Bcast"), 3);
}

#[test]
fn an_error_handler_can_throw_through_the_agent() {
    let job = Job::new(Mpi::Open);
    let recording = job.scratch.record(&[&job.build("throws.cpp", &[])]);
    assert_eq!((&*recording.stdout, recording.count("calls", "MPI_Barrier")), ("caught\n", 1));
    // No launcher has said so.
    assert_eq!(recording.report()["processes"][0]["rank"], 0);
}
