//! The cause that triage names, in logs shaped like those of real jobs.

use npu_errors::{Cause, Report, Triage};

fn triage(logs: &[&str]) -> Report {
    let mut triage = Triage::new();
    for (number, log) in logs.iter().enumerate() {
        triage.read(&number.to_string(), log.as_bytes()).unwrap();
    }
    triage.finish()
}

/// The line of the cause is marked with `=> `, and its text starts after the mark.
fn check(logs: &[&str]) {
    let marked = logs.iter().enumerate().flat_map(|(file, log)| {
        let lines = (1..).zip(log.lines());
        lines.filter_map(move |(line, text)| {
            Some((file.to_string(), line, text.split_once("=> ")?.1))
        })
    });
    let [(file, line, start)] = &marked.collect::<Vec<_>>()[..] else { panic!("mark one line") };
    let start = start.split("\\n").next().unwrap();
    // A log saved on Windows, or in colour, reads the same.
    for line_end in ["\n", "\r\n", "\x1b[0m\n\x1b[31m"] {
        let plain: Vec<String> = logs
            .iter()
            .map(|log| format!("\u{feff}{log}").replace("=> ", "").replace('\n', line_end))
            .collect();
        let cause: Cause = triage(&Vec::from_iter(plain.iter().map(String::as_str))).cause.unwrap();
        assert!(
            (&cause.file, cause.line) == (file, *line) && cause.text.starts_with(start),
            "{cause:?} in {logs:#?}"
        );
    }
}

const ACL: &str =
    "[ERROR] 2026-03-01-09:00:02 (PID:7, Device:0, RankID:-1) ERR00100 PTA call acl api failed";

#[test]
fn a_fault_goes_before_what_follows_from_it() {
    for consequence in [
        "EI0002: [PID: 7] 2026-03-01-08:00:00.000.000 The wait for a notify times out",
        "[PID: 7] 2026-03-01-08:00:00.000.000 Communication_Error_Get_Socket(EI0006): no socket",
        "EH9999: Inner Error!\n        rtDeviceSynchronize execute failed, reason=[task timeout]",
        "RuntimeError: AclrtSynchronizeDeviceWithTimeout, error code is 507048",
        "[rank1]: RuntimeError: replay, error code is 507011\n[rank1]: EI0002: no notify",
        "torch.distributed.DistNetworkError: Connection reset by peer",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        "(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above.",
    ] {
        for fault in [
            "[rank5]: => torch.OutOfMemoryError: NPU out of memory. Tried to allocate 2 GiB",
            "[rank5]:[E723 03:19:38] => NPU out of memory. NPUWorkspaceAllocator tried",
            "(Worker_TP2 pid=9) ERROR 03-01 10:52:09 [core.py:58] => KeyError: 'lm_head'",
            "=> AssertionError",
            "=> EE9999: rtDeviceSynchronizeWithTimeout execution failed, reason=vector core timeout",
            "worker-1: => EZ9999  Kernel task happen error",
            "=> E39999: Inner Error!\n   An exception occurred in the AI CPU",
        ] {
            check(&[&format!("{consequence}\n{ACL}\n{fault}\n")]);
            check(&[&format!("{fault}\n{consequence}\n{ACL}\n")]);
            check(&[consequence, fault, ACL]);
        }
    }
}

#[test]
fn a_cann_code_goes_before_the_exception_that_reports_it() {
    for log in [
        "RuntimeError: call aclnnMm failed, error code is 161002\n=> EZ1001: bad shape",
        "[rank2]: RuntimeError: NPU out of memory.\n[rank3]: EZ9999: other\n[rank2]: [PID: 4] => Memory_Allocation_Failure(EL0004): none left",
        "[rank2]: => RuntimeError: NPU out of memory.\n[rank3]: EZ9999: other",
        "RuntimeError: sync, error code is 507046\n=> EE1002: Stream synchronize timeout",
        "EZ9999: Inner Error!\n=> EZ9999: 2026-03-01-10:46:56.100.200 out of range\nRuntimeError: The Inner error is reported as above.",
        r#"{"message": "RuntimeError: NPU function error\n=> EZ1001: rank above 8\n", "code": 500}"#,
        "=> ValueError: bad batch\nEE9999: the context is gone",
    ] {
        check(&[log]);
    }
}

#[test]
fn what_a_job_survived_is_no_cause() {
    let harmless = "WARNING 03-01 09:00:00 [ops.py:21] Failed to import: ModuleNotFoundError: no _C\n\
        INFO loss 3.0E-04 id E12345: done\n    except ValueError:\n    raise RuntimeError(\"x\")\n\
        [Error]: see the log\nE0824 11:45:01.752239 15252 a.cpp:3] note\nsearch for \"EI0002\"\n";
    assert_eq!(triage(&[harmless]).cause, None);
    check(&[&format!("ImportError: no fused kernel\n{harmless}=> EL0004: no memory")]);
}

#[test]
fn a_mistake_in_the_program_is_no_consequence() {
    let timeout =
        "[rank0]: RuntimeError: sync failed, error code is 507048\n[rank0]: EI0002: no notify";
    for mistake in [
        "[rank3]: => ValueError: timeout must be positive",
        "=> ImportError: libhccl.so: cannot open shared object file",
        "E       => FileNotFoundError: hccl_8p.json",
        "2026-03-01 09:00:00 ERROR => KeyError: 'gloo'",
        "2026-03-01T09:00:00.5Z stderr F => TypeError: no",
        "[1,3]<stderr> => OSError: [Errno 28] No space left on device",
        "INFO launcher: [rank3]: => ValueError: bad batch",
    ] {
        check(&[&format!("{timeout}\n{mistake}\n")]);
    }
}

#[test]
fn what_cann_says_after_a_death_does_not_hide_it() {
    for log in [
        "=> ValueError: bad batch\nEE1001: The argument is invalid. reason=[context pointer null]",
        "[rank3]: => IndexError: bad label\n[rank0]: EZ9999: there is an sdma error",
        "[rank5]: => RuntimeError: NPU out of memory.\n[rank5]: EE9999: Inner Error!\n  no device",
        "AclNN_Runtime_Error(EZ9903): launch failed: 507048\n=> RuntimeError: size mismatch",
        "[rank0]: RuntimeError: ACL stream synchronize failed, error code:507048\n[rank0]: EE9999: task failed\n=> RuntimeError: size mismatch",
    ] {
        check(&[log]);
    }
}

#[test]
fn a_cann_message_finds_its_exception_on_either_side_and_under_any_prefix() {
    let report = "RuntimeError: NPU function error, error code is 507011";
    let watchdog = ACL.replace("ERR00100 PTA call acl api failed", "ERR02005 DIST internal error");
    for log in [
        format!("{report}\n{ACL}\n=> EE1002: Stream synchronize timeout"),
        format!("=> EE1002: Stream synchronize timeout\n{report}\n{ACL}"),
        format!("[rank1]: {report}\n{ACL}\n=> EI0002: no notify"),
        format!("(Core pid=1) (Ray pid=2) => {report}\n(Core pid=1) (Ray pid=3) EI0002: no notify"),
        format!("watchdog terminated\n{watchdog}\n=> EI0002: no notify"),
        "EZ9999: Inner Error, Please contact support engineer!\n=> EZ9999  out of range".to_owned(),
    ] {
        check(&[&log]);
    }
}

#[test]
fn an_exception_that_the_job_outlived_gives_way() {
    let import = "ModuleNotFoundError: No module named 'apex'";
    let ignored = "Exception ignored in: <function __del__>\n  File \"a.py\"\nAttributeError: gone";
    for progress in
        ["{'loss': 2.31, 'epoch': 0.1}", "lm loss: 1.2E+01", "Application startup complete."]
    {
        check(&[&format!("{import}\n{progress}\n=> EI0002: no notify\n{ignored}")]);
        check(&[&format!("[rank0]: KeyError: 'a'\n{progress}\n=> RuntimeError: size mismatch")]);
        // Buffered output may come after the traceback.
        check(&[&format!("{import}\n=> KeyError: 'a'\n{progress}\nEI0002: no notify")]);
        assert_eq!(triage(&[&format!("{import}\n{progress}\n{ignored}")]).cause, None);
    }
    check(&[&format!("=> {import}\n    loss = 0\n    loss.backward()\nRuntimeError: cannot load")]);
}

#[test]
fn json_is_unescaped_and_its_other_fields_are_left_out() {
    for (log, text) in [
        (
            r#"{"log":"\u001b[36m(W pid=2)\u001b[0m KeyError: \"\u00e9\"","stream":"stderr"}"#,
            "KeyError: \"é\"",
        ),
        (r#"{"level": "INFO", "msg": "[rank1]: ValueError: no", "pid": 7}"#, "ValueError: no"),
        (
            r#"{"body": "{\"error\": \"failed\\r\\n\\tEZ1001: bad shape\\n\"}"}"#,
            "EZ1001: bad shape",
        ),
        (r#"ValueError: {"a": "b", "c": "d"}"#, r#"ValueError: {"a": "b", "c": "d"}"#),
    ] {
        assert_eq!(triage(&[log]).cause.unwrap().text, text);
    }
}

#[test]
fn an_exception_of_any_name_is_found_before_its_error_line() {
    let end =
        ACL.replace("ERR00100 PTA call acl api failed", "ERR99999 UNKNOWN applicaiton exception");
    let log = format!(
        "  File \"a.py\", line 1\n    next(rows)\nStopIteration\n{end}\nChildFailedError: "
    );
    assert!(triage(&[&log]).cause.unwrap().text.starts_with("StopIteration"));
}

#[test]
fn the_earliest_of_several_logs_wins() {
    let late = "RuntimeError: NPU out of memory. b\n[ERROR] 2026-03-01-09:10:00 (PID:8, Device:1, RankID:1) ERR99999 UNKNOWN x";
    check(&[late, &format!("=> RuntimeError: NPU out of memory. a\n{ACL}")]);
}

#[test]
fn a_cause_is_found_wherever_the_buffer_ends() {
    for padding in ((288 << 10) - 200..(288 << 10) + 3300).step_by(37) {
        let filler = "x".repeat(padding - 3000) + &"y\n".repeat(1500);
        check(&[&format!("{filler}RuntimeError: error code is 1\n=> EZ1001: bad shape\n{filler}")]);
    }
}

#[test]
fn workers_without_a_rank_are_told_apart() {
    let other = ACL.replace("PID:7, Device:0", "PID:8, Device:4");
    let groups = triage(&[&[ACL, &other, ACL].join("\n")]).groups;
    let workers = groups.iter().map(|group| (group.device, group.pid, group.count));
    assert_eq!(Vec::from_iter(workers), [(Some(0), Some(7), 2), (Some(4), Some(8), 1)]);
}

#[test]
fn the_sample_logs() {
    let Some(folder) = test_oracles::shared_data("npu-logs") else { return };
    for (name, words) in [
        ("cause-after-the-line", "EJ0001"),
        ("engine-out-of-memory", "NPU out of memory"),
        ("inside-json", "(EZ1001): The self tensor"),
        ("memory-then-echo", "NPU out of memory. Tried to allocate 2.00 GiB (NPU 5"),
        ("no-err-line", "EE1002"),
        ("workers-without-ranks", "out of range"),
    ] {
        let log = std::fs::read_to_string(folder.join(format!("{name}.log"))).unwrap();
        let cause = triage(&[&log]).cause.unwrap();
        assert!(cause.text.contains(words), "{name}: {cause:?}");
        assert!(log.lines().nth(cause.line as usize - 1).unwrap().contains(&cause.text));
    }
}

#[test]
fn the_sample_jobs() {
    let Some(folder) = test_oracles::shared_data("job-logs") else { return };
    for (name, line, words) in [
        ("dynamo-unsupported.log", 6, "torch._dynamo.exc.Unsupported: no fake kernel"),
        ("kernel-assert.log", 2, "Index 640 out of range"),
        ("peer-died-two-logs", 5, "AttributeError: 'NoneType'"),
        ("plog-only-hccl.log", 2, "HcclCommInitRootInfo failed"),
    ] {
        let mut triage = Triage::new();
        triage.read_path(folder.join(name), |problem| panic!("{problem}")).unwrap();
        let cause = triage.finish().cause.unwrap();
        assert!(cause.line == line && cause.text.contains(words), "{name}: {cause:?}");
    }
}

/// A line of CANN's own log.
fn plog(module: &str, pid: u32, message: &str) -> String {
    format!("[ERROR] {module}({pid},python):2026-03-01-09:00:01.014.355 [a.cc:914]{pid} {message}")
}

#[test]
fn canns_own_log_names_the_cause() {
    let failed_call = "RuntimeError: ACL stream synchronize failed, error code:507035";
    let task = plog("RUNTIME", 7, "ReportExceptProc:Task exception! device_id=0, retCode=0x31.");
    let core = plog("RUNTIME", 7, "ProcessStarsCoreErrorInfo:there is an aivec error exception");
    let open = plog("DRV", 7, "[devmng][drvDeviceOpen] open device failed, ret=87");
    let table =
        plog("HCCL", 7, "[Get][RankInfo]errNo[0x0000000005010001] rank 9 is not in the table");
    let waited = [
        plog("RUNTIME", 8, "ProcLogicCqReport:Task run failed, sqe_type=7(notify wait)"),
        plog("ASCENDCL", 8, "aclrtSynchronizeStream: synchronize stream failed"),
        plog("HCCL", 8, "[TaskExceptionHandler][Callback]Task run failed"),
    ]
    .join("\n");
    for log in [
        format!("{task}\n=> {core}\n{failed_call}"),
        format!("{failed_call}\n{ACL}\n=> {open}\n{task}"),
        format!("{waited}\n=> {table}\nRuntimeError: HCCL function error, error code is 1"),
        format!("{waited}\n=> ValueError: bad batch\n{task}"),
        format!("{open}\nloss: 2.31\n=> {waited}"),
        format!("{}\n=> {core}", plog("RUNTIME", 7, "GetResInCurrentThread:ctx is NULL!")),
        format!("{}\n=> RuntimeError: NPU out of memory.", plog("DRV", 7, "halMemAlloc failed")),
        format!("=> {open}\nRuntimeError: model execution failed"),
        format!("=> {table}\nException: the engine could not start"),
        format!("=> RuntimeError: decoding failed\n{open}"),
        "=> [ERROR] RUNTIME(62299)model execute error, retCode=0x91".to_owned(),
        format!("{core}\nEZ9999: core error\n[AIV Block 3] => [ASSERT] a.h:13: Assertion `i < n'"),
    ] {
        check(&[&log]);
    }
    check(&[&waited, &format!("=> {core}"), failed_call]);
    assert_eq!(triage(&[&core.replace(' ', "\u{a0}")]).cause.unwrap().text, core);
    assert_eq!(triage(&[&core.replace("ERROR", "WARNING")]).cause, None);
}

#[test]
fn a_traceback_ends_in_its_exception_whatever_that_is_called() {
    let end = "RuntimeError: Engine core initialization failed. See root cause above.";
    for exception in [
        "StopIteration",
        "torch._dynamo.exc.Unsupported: call_function",
        "socket.gaierror: [Errno -2] Name or service not known",
        "triton.runtime.autotuner.OutOfResources: shared memory",
        "__main__.train.<locals>.Diverged: the loss is nan",
    ] {
        for prefix in
            ["", "[rank3]: ", "(Worker pid=9) ERROR 03-01 09:00:0# [core.py:58] ", "node-1: "]
        {
            let lines = [
                "Traceback (most recent call last):",
                "  File \"a.py\", line 1, in step",
                "    Model.run",
                "    ^^^^^^^^^",
                &format!("=> {exception}"),
                "Summary: unrelated",
            ];
            let numbered = lines.iter().zip(1..).map(|(line, second)| {
                format!("{}{line}\n[rank4]: Epoch: 3\n", prefix.replace('#', &second.to_string()))
            });
            check(&[&format!("{}{end}\n{ACL}", String::from_iter(numbered))]);
        }
    }
    check(&["[rank0]: File \"a.py\", line 1, in f\n[rank0]: self.run\n[rank0]: => StopIteration"]);
    check(&[r#"{"log": "Traceback:\n  File \"a.py\", line 1, in f\n    g()\n=> queue.Full\n"}"#]);
    check(&[
        "terminate called after throwing an instance of 'std::bad_alloc'\n  => what():  std::bad_alloc",
    ]);
    check(&["ERROR 03-01 09:00:00 [a.py:1] => torch._dynamo.exc.Unsupported: no kernel\nEOFError"]);
    for harmless in [
        "ERROR:torch.distributed.elastic.multiprocessing.errors.error_handler: note",
        "Thread 0x7f (most recent call first):\n  File \"a.py\", line 1 in f\nStep: 3",
        "Call stack:\n  File \"a.py\", line 1, in f\n    log.info(a, b)\nMessage: 'a'\nArguments: ()",
    ] {
        assert_eq!(triage(&[harmless]).cause, None);
    }
}

#[test]
fn a_traceback_is_followed_wherever_the_buffer_ends() {
    for padding in (288 << 10) - 60..(288 << 10) + 3 {
        let filler =
            "x".repeat(padding) + "\n  File \"a.py\", line 1, in f\n    g()\nStopIteration\n";
        assert_eq!(triage(&[&(filler + &"y\n".repeat(3000))]).cause.unwrap().line, 4, "{padding}");
    }
}

#[test]
fn what_points_elsewhere_or_follows_a_death_gives_way() {
    for echo in [
        "EOFError",
        "FileNotFoundError: [Errno 2] No such file or directory",
        "requests.exceptions.ConnectionError: ('Connection aborted.', RemoteDisconnected())",
        "httpx.RemoteProtocolError: peer closed connection without sending complete message body",
        "zmq.error.ZMQError: Context was terminated",
        "  File \"a.py\", line 1, in f\nconcurrent.futures.process.BrokenProcessPool: A child died",
        "[rank0]: KeyError: Caught KeyError in DataLoader worker process 0.",
        "RuntimeError: The worker did not start, check the logs for details",
        "  File \"a.py\", line 1, in f\ntorch._dynamo.exc.BackendCompilerFailed: backend='npu' raised:",
        "  File \"a.py\", line 1, in f\nKeyboardInterrupt",
        "RuntimeError: Rank 3's scheduler has terminated",
        "EOFError: the worker has closed its pipe",
        "RuntimeError: One or more workers failed",
        "RuntimeError: Failed to recv, got 0 bytes.",
        "urllib.error.HTTPError: HTTP Error 502: Bad Gateway",
        "  File \"a.py\", line 1, in f\nExceptionGroup: errors in a TaskGroup (1 sub-exception)",
        "[rank1]: EI0013: An error CQE occurred during operator execution.",
        "[rank1]: EZ9999: The error from device(0), there is a sdma error",
    ] {
        for fault in [
            "=> RuntimeError: mat1 and mat2 shapes cannot be multiplied",
            "=> EOFError: Ran out of input",
            "  File \"a.py\", line 1, in f\n=> subprocess.TimeoutExpired: 'cc' timed out",
            "=> torch.distributed.DistNetworkError: cannot listen: address already in use",
        ] {
            check(&[&format!("{echo}\n{fault}\n{echo}")]);
            check(&[echo, fault]);
        }
        assert!(triage(&[echo]).cause.is_some(), "{echo}");
    }
    check(&[
        "EOFError\n=> RuntimeError: wait for compute device to finish failed, error code is 107020",
    ]);
}

#[test]
fn a_signal_is_the_cause_of_what_the_other_ranks_see() {
    let summary = |mark: &str, number: u8, name: &str| {
        format!(
            "W0301 09:00:03.1 api.py:897] Sending process 70 closing signal SIGTERM\n\
             E0301 09:00:04.1 api.py:869] failed (exitcode: -{number}) local_rank: 1 (pid: 71)\n\
             torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n\
             Failures:\n[1]:\n  exitcode  : -9 (pid: 72)\n  traceback : Signal 9 (SIGKILL) received by PID 72\n\
             Root Cause (first observed failure):\n[0]:\n  exitcode  : -{number} (pid: 71)\n  \
             traceback : {mark}Signal {number} ({name}) received by PID 71\n{}",
            ACL.replace(
                "ERR00100 PTA call acl api failed",
                "ERR99999 UNKNOWN applicaiton exception"
            )
        )
    };
    let (hangup, timeout) =
        ("EOFError\n[rank0]: RuntimeError: Connection closed by peer", "EI0002: no notify");
    for (number, name) in [(9, "SIGKILL"), (11, "SIGSEGV"), (7, "SIGBUS"), (24, "SIGXCPU")] {
        check(&[&format!("{hangup}\n{timeout}\n{}", summary("=> ", number, name))]);
        check(&[&format!("=> RuntimeError: size mismatch\n{}", summary("", number, name))]);
    }
    check(&[&format!("{hangup}\n{}", summary("=> ", 6, "SIGABRT"))]);
    check(&[&format!("=> {timeout}\n{}", summary("", 6, "SIGABRT"))]);
    for death in [
        "ERROR:torch.distributed.elastic.multiprocessing.api:=> failed (exitcode: -9) local_rank: 0",
        "[ERROR] [launch.py:325:sigkill_handler] ['python'] => exits with return code = -11",
        "=> torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with signal SIGSEGV",
        "=> subprocess.CalledProcessError: Command 'a' died with <Signals.SIGKILL: 9>.",
        "Fatal Python error: => Segmentation fault",
        "Root Cause (first observed failure):\n  => exitcode  : -7 (pid: 71)",
        "=> RuntimeError: DataLoader worker (pid 99) is killed by signal: Bus error.",
        "=> run.sh: line 12:  4412 Killed                  python train.py",
        "=> Illegal instruction (core dumped)",
        "=> srun: error: n01: tasks 0-3: Killed",
        "=> slurmstepd: error: Some of the step tasks have been OOM Killed.",
        "mpirun noticed that process rank 2 => exited on signal 9 (Killed).",
    ] {
        check(&[&format!("{hangup}\n{death}")]);
    }
    assert_eq!(
        triage(&["Sending process 70 closing signal SIGTERM\nreward -9\nKilled 3 idle shells"])
            .cause,
        None
    );
}

#[test]
fn a_cann_code_explains_a_vague_exception() {
    for exception in [
        "RuntimeError: model execution failed",
        "Exception: an unknown error occurred",
        "RuntimeError: The Inner error is reported as above.",
        "RuntimeError: Initialize:sys_ctrl.cpp:217 NPU error, error code is 507008",
    ] {
        for code in [
            "EE9999: Inner Error!\n  rtGetDevMsg execute failed",
            "EI0006: Getting socket times out.",
            "EI0009: Transport init error.",
            "EL0004 Failed to allocate memory.",
        ] {
            check(&[&format!("{exception}\n{ACL}\n=> {code}")]);
            check(&[&format!("[rank2]: {exception}\n[rank2]: => {code}")]);
        }
    }
    check(&[
        "=> RuntimeError: decoding failed\nEE9999: rtFree failed, reason=[context pointer null]",
    ]);
    check(&[&format!(
        "RuntimeError: the graph of the model did not run\n{ACL}\n=> EE1002: timeout"
    )]);
    check(&[&format!("{}\n=> EI0006: no socket", plog("HCCL", 7, "HcclCommInitRootInfo failed"))]);
    // Where the exception stays the cause, the code stands beside it.
    let report = triage(&["ValueError: bad batch\nEE9999: kernel not found"]);
    assert_eq!((report.cause.unwrap().line, report.cann.unwrap().line), (1, 2));
    assert_eq!(triage(&["EE9999: kernel not found"]).cann, None);
    check(&["RuntimeError: upload failed\nloss: 2.31\n=> RuntimeError: size mismatch"]);
}
