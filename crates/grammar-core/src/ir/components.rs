//! Strongly connected components, without recursion.

const UNSEEN: u32 = u32::MAX;

/// Visits the strongly connected components that `roots` reach, each after all that it leads to.
/// `successors` appends a vertex's successors to the list it is given.
pub fn components(
    vertices: usize,
    roots: impl IntoIterator<Item = u32>,
    mut successors: impl FnMut(u32, &mut Vec<u32>),
    mut visit: impl FnMut(&[u32]),
) {
    struct Call {
        vertex: u32,
        lowest: u32,
        first_edge: usize,
    }
    // Tarjan's algorithm. A vertex's number is its place on `open`, which grows along any path.
    const DONE: u32 = UNSEEN - 1;
    let mut number = vec![UNSEEN; vertices];
    let (mut open, mut edges, mut calls) = (Vec::new(), Vec::new(), Vec::<Call>::new());
    for root in roots {
        edges.push(root);
        loop {
            if edges.len() > calls.last().map_or(0, |call| call.first_edge) {
                let Some(vertex) = edges.pop() else { break };
                if number[vertex as usize] == UNSEEN {
                    number[vertex as usize] = open.len() as u32;
                    calls.push(Call { vertex, lowest: open.len() as u32, first_edge: edges.len() });
                    open.push(vertex);
                    successors(vertex, &mut edges);
                } else if let Some(caller) = calls.last_mut() {
                    caller.lowest = caller.lowest.min(number[vertex as usize]);
                }
                continue;
            }
            let Some(Call { vertex, lowest, .. }) = calls.pop() else { break };
            if lowest == number[vertex as usize] {
                visit(&open[lowest as usize..]);
                open.drain(lowest as usize..).for_each(|member| number[member as usize] = DONE);
            } else if let Some(caller) = calls.last_mut() {
                caller.lowest = caller.lowest.min(lowest);
            }
        }
    }
}
