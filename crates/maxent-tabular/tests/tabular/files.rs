//! The JSON forms of an MDP.

use maxent_tabular::*;

use crate::{assert_close, assert_refused};

const DENSE: &str = r#"{
  "transitions": [[[0.5, 0.5], [0, 1]], [[0, 0], [0, 1]]],
  "rewards": [[1, 2.5], [7, 0]],
  "terminal": [1],
  "initial": [1, 0]
}"#;

const SPARSE: &str = r#"{
  "initial": 0, "terminal": [false, true], "grid": null,
  "outcomes": [[[[0.5, 0, 1], [0.5, 1.0, 1, 0]], [[1, 1, 2.5, true]]], [[], []]]
}"#;

fn read(text: &str) -> Result<Mdp> {
    Mdp::from_json(text.as_bytes())
}

#[track_caller]
fn assert_edit_refused(text: &str, from: &str, to: &str, words: &str) {
    assert!(text.contains(from));
    assert_refused(read(&text.replacen(from, to, 1)), words);
}

#[test]
fn the_dense_and_the_sparse_form_give_the_same_mdp() {
    let mdp = read(DENSE).unwrap();
    assert_eq!(mdp, read(SPARSE).unwrap());
    let outcomes = |state, action| mdp.outcomes(state, action).collect::<Vec<_>>();
    assert_eq!(outcomes(0, 0), [(0.5, 0, 1.0, false).into(), (0.5, 1, 1.0, true).into()]);
    assert_eq!(outcomes(1, 0), [(1.0, 1, 0.0, true).into()]);
}

#[test]
fn a_file_reads_the_same_however_an_editor_saved_it() {
    let windows = format!("\u{feff}{}\r\n", DENSE.replace('\n', "\r\n").replace("  ", "\t"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(Mdp::from_json(&bytes[..]).unwrap(), read(DENSE).unwrap());
    }
}

#[test]
fn six_decimals_are_rescaled_and_fewer_are_refused() {
    let thirds =
        |p: &str| read(&format!(r#"{{"outcomes": [[[[{p},0,0], [{p},0,0], [{p},0,3]]]]}}"#));
    for p in ["0.333333", "0.3333333432674408"] {
        assert_close(&[thirds(p).unwrap().reward(0, 0)], &[1.0], 1e-15);
    }
    assert_refused(thirds("0.3333"), "state 0, action 0: the probabilities sum to 0.9999,");
}

#[test]
fn faults_in_a_dense_file_are_named() {
    for (from, to, words) in [
        ("[0, 1]", "[0, 0.9]", "state 0, action 1: the probabilities sum to 0.9,"),
        ("[0.5, 0.5]", "[1.5, -0.5]", "state 0, action 0: the probability of next state 1 is -0.5"),
        ("[0, 1]", "[0, 1, 0]", "`transitions[0][1]` (state 0, action 1): this row has length 3"),
        ("[0, 0], ", "", "the number of actions is 1 in state 1, but 2 in state 0"),
        (", [[0, 0], [0, 1]]", "", "`transitions` is 1 x 2 x 2"),
        ("[7, 0]", "[7]", "`rewards[1]` (state 1): this row has length 1"),
        (", [7, 0]", "", "`rewards` is 1 x 2, but must be 2 x 2"),
        ("[7, 0]", "7", "indexed [state][action]"),
        ("2.5", "[2, 3]", "`outcomes` can pay by next state"),
        ("2.5", "\"2.5\"", "(state 0, action 1): invalid type: string \"2.5\""),
        ("2.5", "null", "(state 0, action 1): invalid type: null"),
        ("2.5", "1e999", "(state 0, action 1): number out of range"),
        ("[[1, 2.5], [7, 0]]", "null", "`rewards` is missing"),
        ("[1],", "[2],", "`terminal` names state 2, but the states are 0 to 1"),
        ("[1],", "[-1],", "a state is -1.0"),
        ("[1],", "[0, 0, 1],", "write true and false"),
        ("[1],", "[0, 1],", "every state is terminal"),
        ("[1],", "[true],", "`terminal` has length 1"),
        ("[1, 0]", "[1]", "`initial` has length 1"),
        ("[1, 0]", "[]", "`initial` has length 0"),
        ("[1, 0]", "[2, -1]", "`initial`: entry 1 is -1.0"),
        ("[1, 0]", "[0, 1]", "every state that `initial` starts in is terminal"),
        ("rewards", "Rewards", "unknown key \"Rewards\" (did you mean `rewards`?) at line 3"),
        ("initial", "P", "the keys are transitions, rewards"),
        ("initial", "terminal", "the key `terminal` is given a second time at line 5"),
        ("initial", "outcomes", "this one has both"),
        ("}", "} {}", "trailing characters at line 6"),
        ("]\n}", "", "EOF"),
        ("{", "// mine\n{", "or comments"),
    ] {
        assert_edit_refused(DENSE, from, to, words);
    }
}

#[test]
fn the_non_numbers_that_python_writes_are_named() {
    for word in ["NaN", "Infinity", "-Infinity"] {
        for words in ["`rewards[0][1]` (state 0, action 1)", "line 3", "no NaN, Infinity"] {
            assert_edit_refused(DENSE, "2.5", word, words);
        }
    }
}

#[test]
fn faults_in_a_sparse_file_are_named() {
    for (from, to, words) in [
        ("[1, 1, 2.5", "[1, 2, 2.5", "state 0, action 1: next state 2 is out of range"),
        ("[1, 1, 2.5", "[1, 0.5, 2.5", "(state 0, action 1): the next state is 0.5"),
        ("[0.5, 0, 1]", "[0.5, 0]", "but found an array of length 2"),
        ("2.5, true", "2.5, 2", "but found 2.0"),
        ("[false, true]", "[]", "state 1, action 0: the probabilities sum to 0.0"),
        ("\"grid\": null", "\"rewards\": [[0, 0], [0, 0]]", "hold their own rewards"),
        ("null", "[2]", "expected [rows, columns]"),
    ] {
        assert_edit_refused(SPARSE, from, to, words);
    }
}

#[test]
fn a_small_file_cannot_ask_for_much_memory() {
    assert_edit_refused(SPARSE, "null", "[4000000000, 4000000000]", "does not match the 2 states");
    assert_edit_refused(SPARSE, "[1, 1,", "[1, 400000000,", "next state 400000000 is out of range");
    assert_edit_refused(SPARSE, "\"initial\": 0", "\"initial\": 1e18", "the state is 1e18");
    assert_edit_refused(SPARSE, "null", &"[".repeat(100_000), "recursion limit");
}

#[test]
fn what_is_no_mdp_is_refused() {
    assert_refused(read(""), "not valid JSON");
    assert_refused(read("[1]"), "expected an object");
    assert_refused(read("{}"), "needs `transitions` and `rewards`, or `outcomes`");
    assert_refused(read(r#"{"outcomes": [], "initial": 0}"#), "no states");
    assert_refused(read(r#"{"outcomes": [[]]}"#), "no actions");
}
