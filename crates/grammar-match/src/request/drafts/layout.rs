//! The whitespace that a model puts between brackets, separators and tags.

/// One place of whitespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    Nothing,
    Space,
    Line,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    AfterBrace,
    AfterBracket,
    /// Between brackets that are on one line.
    AfterComma,
    AfterColon,
    BetweenTags,
    AfterTag,
    BeforeTag,
}

/// A model's habits, as far as they have been seen. It holds no text, so requests can share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    gaps: [Option<Gap>; 7],
    /// One level: a space or a tab, and how many.
    pub indent: Option<(u8, u8)>,
}

impl Layout {
    /// How `json.dumps` writes, and most chat templates.
    pub const USUAL: Self = {
        use Gap::{Line, Nothing, Space};
        let gaps = [
            Some(Nothing),
            Some(Nothing),
            Some(Space),
            Some(Space),
            Some(Line),
            Some(Line),
            Some(Line),
        ];
        Self { gaps, indent: Some((b' ', 2)) }
    };

    pub(super) fn note(&mut self, place: Place, gap: Gap) {
        self.gaps[place as usize] = Some(gap);
    }

    /// What was seen at the place, or else what follows from another.
    pub(super) fn gap(&self, place: Place) -> Option<Gap> {
        let seen = |place: Place| self.gaps[place as usize];
        let spaced_if_indented =
            seen(Place::AfterBrace).filter(|&gap| gap == Gap::Line).and(Some(Gap::Space));
        seen(place).or(match place {
            Place::AfterBrace => seen(Place::AfterBracket),
            Place::AfterBracket => seen(Place::AfterBrace),
            Place::AfterComma => seen(Place::AfterColon),
            Place::AfterColon => seen(Place::AfterComma).or(spaced_if_indented),
            Place::BeforeTag => seen(Place::AfterTag),
            Place::BetweenTags | Place::AfterTag => None,
        })
    }

    /// These habits, and the others where these are unknown.
    pub fn or(mut self, others: Self) -> Self {
        self.gaps.iter_mut().zip(others.gaps).for_each(|(own, other)| *own = own.or(other));
        Self { indent: self.indent.or(others.indent), ..self }
    }
}
