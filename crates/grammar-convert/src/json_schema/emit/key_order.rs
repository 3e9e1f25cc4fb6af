//! The order of an object's keys when several lists of properties declare them.

use rustc_hash::FxHashSet;

use crate::ir::components;

/// Lists of members whose orders can all be kept. Members on which the lists disagree lose their place.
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
        let mut disputed = FxHashSet::default();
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
    }
    orders.retain(|order| order.len() > 1);
    orders
}
