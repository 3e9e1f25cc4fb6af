//! The order of an object's keys when several lists of properties declare them.

use foldhash::HashSet;

use crate::ir::components;

/// Trims lists of members so that all their orders can be kept at once. Members on which the lists
/// disagree may come anywhere: `[a, b, c, d]` and `[b, a]` leave `[c, d]`.
pub(super) fn reconcile(mut orders: Vec<Vec<usize>>, members: usize) -> Vec<Vec<usize>> {
    for order in &mut orders {
        let mut seen = vec![false; members];
        order.retain(|&member| !std::mem::replace(&mut seen[member], true));
    }
    if orders.len() > 1 {
        let mut next = vec![Vec::new(); members];
        orders
            .iter()
            .flat_map(|order| order.windows(2))
            .for_each(|pair| next[pair[0]].push(pair[1] as u32));
        let mut disputed = HashSet::default();
        components(
            members,
            0..members as u32,
            |member, out| out.extend(&next[member as usize]),
            |cycle| {
                disputed
                    .extend(cycle.iter().filter(|_| cycle.len() > 1).map(|&member| member as usize))
            },
        );
        orders.iter_mut().for_each(|order| order.retain(|member| !disputed.contains(member)));
        free_shared(&mut orders, members);
    }
    orders.retain(|order| order.len() > 1);
    orders
}

/// Takes a shared key out of each list, unless every other list with that key contains this whole
/// list. With `[a, id]` and `[id, b]`, `id` may come anywhere, since a writer puts it with
/// whichever list they start on.
fn free_shared(orders: &mut Vec<Vec<usize>>, members: usize) {
    orders.sort_unstable();
    orders.dedup();
    let mut lists_of = vec![Vec::new(); members];
    for (list, order) in orders.iter().enumerate() {
        order.iter().for_each(|&member| lists_of[member].push(list));
    }
    let mut shared = vec![0; orders.len()];
    for order in orders {
        let lists = || order.iter().flat_map(|&member| &lists_of[member]);
        lists().for_each(|&list| shared[list] = 0);
        lists().for_each(|&list| shared[list] += 1);
        let length = order.len();
        order.retain(|&member| lists_of[member].iter().all(|&list| shared[list] == length));
    }
}
