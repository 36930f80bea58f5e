//! The parts of an MDP in which an episode can stay for ever.

use crate::model::Table;

/// For each node, a list of others.
struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// Groups the second of each edge under the first.
    fn new(nodes: usize, edges: impl Iterator<Item = (usize, usize)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(node, _)| starts[node] += 1);
        (1..=nodes).for_each(|node| starts[node] += starts[node - 1]);
        let mut items = vec![0; starts[nodes] as usize];
        for (node, item) in edges {
            starts[node] -= 1;
            items[starts[node] as usize] = item as u32;
        }
        Self { starts, items }
    }

    fn of(&self, node: usize) -> impl Iterator<Item = usize> {
        let span = self.starts[node] as usize..self.starts[node + 1] as usize;
        self.items[span].iter().map(|&item| item as usize)
    }
}

/// Labels each state with a member of its strongly connected component, over the pairs that are
/// `used`. This is Tarjan's algorithm, with its own stack so that a long chain cannot overflow.
pub(super) fn strong_components(table: &Table, used: impl Fn(usize) -> bool) -> Vec<usize> {
    const NONE: usize = usize::MAX;
    let states = table.states();
    let edges = (0..table.pairs())
        .filter(|&pair| used(pair))
        .flat_map(|pair| table.successors(pair).map(move |next| (pair / table.actions, next)));
    let graph = Lists::new(states, edges);

    let mut label = vec![NONE; states];
    // The lowest position in `open` that each visited state is known to reach.
    let mut lowest = vec![NONE; states];
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in 0..states {
        let mut entering = (lowest[root] == NONE).then_some(root);
        loop {
            if let Some(state) = entering.take() {
                lowest[state] = open.len();
                path.push((state, open.len(), graph.of(state)));
                open.push(state);
            }
            let Some(&mut (state, position, ref mut onward)) = path.last_mut() else { break };
            match onward.next() {
                Some(next) if lowest[next] == NONE => entering = Some(next),
                Some(next) if label[next] == NONE => {
                    lowest[state] = lowest[state].min(lowest[next])
                }
                Some(_) => {}
                None => {
                    path.pop();
                    if lowest[state] == position {
                        open.drain(position..).for_each(|member| label[member] = state);
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[state]);
                    }
                }
            }
        }
    }
    label
}

/// The maximal end components: the largest sets of states that a policy can stay in for ever,
/// visiting them all.
pub(super) struct EndComponents {
    /// The states of each component, in increasing order.
    pub members: Vec<Vec<usize>>,
    /// Whether each pair is certain to stay in its state's component.
    pub stays: Vec<bool>,
}

impl EndComponents {
    /// Finds those that use only `allowed` pairs.
    pub fn find(table: &Table, allowed: impl Fn(usize) -> bool) -> Self {
        let (states, pairs) = (table.states(), 0..table.pairs());
        let mut stays: Vec<bool> =
            pairs.clone().map(|pair| allowed(pair) && !table.may_end(pair)).collect();
        let others =
            |pair| table.successors(pair).filter(move |&next| next != pair / table.actions);
        let entries = pairs.clone().filter(|&pair| stays[pair]);
        let entries =
            Lists::new(states, entries.flat_map(|pair| others(pair).map(move |to| (to, pair))));

        // A state with no way on to another cannot be part of another's component. Following that
        // backwards peels a long chain in one round, not one state a round.
        let moves = |pair: &usize| stays[*pair] && others(*pair).next().is_some();
        let mut ways_on: Vec<usize> =
            (0..states).map(|state| table.pairs_of(state).filter(moves).count()).collect();
        let stuck = (0..states).filter(|&state| ways_on[state] == 0);
        let mut leaving: Vec<usize> = stuck.flat_map(|state| entries.of(state)).collect();
        let label = loop {
            while let Some(pair) = leaving.pop() {
                let state = pair / table.actions;
                if std::mem::replace(&mut stays[pair], false) {
                    ways_on[state] -= 1;
                    if ways_on[state] == 0 {
                        leaving.extend(entries.of(state));
                    }
                }
            }
            let label = strong_components(table, |pair| stays[pair]);
            leaving.extend(pairs.clone().filter(|&pair| {
                stays[pair] && others(pair).any(|next| label[next] != label[pair / table.actions])
            }));
            if leaving.is_empty() {
                break label;
            }
        };

        let mut inside: Vec<usize> =
            (0..states).filter(|&state| stays[table.pairs_of(state)].contains(&true)).collect();
        inside.sort_by_key(|&state| label[state]);
        let members = inside.chunk_by(|&a, &b| label[a] == label[b]).map(<[_]>::to_vec).collect();
        Self { members, stays }
    }
}
