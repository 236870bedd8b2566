#include "common/catalog/sequences.h"

#include <absl/numeric/int128.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "common/source/catalog_reader.h"
#include "common/source/role.h"

namespace reckon {
namespace {

using State = v1::SequenceState;
// A value times the sign of its sequence's increment, so that further is always greater. It is
// wide enough to step past the end of a range.
using Distance = absl::int128;

// A sequence that counts upwards, whichever way the real one does.
class Counter {
 public:
  explicit Counter(const State& state) : state_(state), sign_(state.increment() < 0 ? -1 : 1) {}

  Distance Of(int64_t value) const { return Distance(value) * sign_; }
  int64_t ValueAt(Distance distance) const { return static_cast<int64_t>(distance * sign_); }
  std::string TextAt(Distance distance) const {
    std::ostringstream text;
    text << distance * sign_;
    return text.str();
  }

  Distance step() const { return std::max<Distance>(Of(state_.increment()), 1); }
  Distance latest_next() const {
    return Of(state_.position()) + (state_.is_past_position() ? step() : 0);
  }
  Distance earliest_next() const { return latest_next() - step() * state_.hidden_steps(); }
  Distance end() const {
    Distance end = Of(state_.last());
    for (const State::Use& use : state_.uses()) end = std::min(end, Of(use.last()));
    return end;
  }

 private:
  const State& state_;
  int sign_;
};

// A value that the target's sequence must not give again. It lies between two bounds, which differ
// only where the source's cache hides it.
struct Mark {
  Distance least;
  Distance most;
  // The column that holds it, or null if the source's sequence has given it.
  const State::Use* use = nullptr;
};

// Finds the source's sequence for one of the target's: that of the same column, or of the same
// name. Where a column has several, the name decides.
class Partners {
 public:
  explicit Partners(const v1::Catalog& source) {
    for (const State& sequence : source.sequences()) {
      by_name_[sequence.name()] = &sequence;
      for (const State::Use& use : sequence.uses())
        by_column_[{use.table(), use.column()}].push_back(&sequence);
    }
  }

  const State* Of(const State& target) const {
    for (const State::Use& use : target.uses()) {
      const auto found = by_column_.find({use.table(), use.column()});
      if (found == by_column_.end()) continue;
      const auto namesake = std::ranges::find(found->second, target.name(), &State::name);
      return namesake != found->second.end() ? *namesake : found->second.front();
    }
    const auto found = by_name_.find(target.name());
    return found == by_name_.end() ? nullptr : found->second;
  }

 private:
  std::map<std::string, const State*> by_name_;
  std::map<std::pair<std::string, std::string>, std::vector<const State*>> by_column_;
};

bool CountAlike(const State& one, const State& other) {
  return (one.increment() < 0) == (other.increment() < 0);
}

// The marks that the sequence may not have passed. Those of keys come first.
std::vector<Mark> MarksAhead(const State& target, const State* source) {
  const Counter counter(target);
  std::vector<Mark> marks;
  if (!target.obstacle().empty()) return marks;
  for (const State::Use& use : target.uses()) {
    const Distance key = counter.Of(use.furthest_key());
    if (use.has_furthest_key()) marks.push_back({key, key, &use});
  }
  if (source != nullptr && source->obstacle().empty() && CountAlike(*source, target)) {
    const Counter leader(*source);
    marks.push_back({leader.earliest_next() - leader.step(), leader.latest_next() - leader.step()});
  }
  std::erase_if(marks, [&](const Mark& mark) { return mark.most < counter.earliest_next(); });
  return marks;
}

std::string TableOf(const State& sequence) {
  return sequence.uses().empty() ? "" : sequence.uses(0).table();
}

void ReportLag(const State& target, const std::vector<Mark>& marks, CatalogFindings& findings) {
  const Counter counter(target);
  const auto is_certain = [&](const Mark& mark) { return mark.least >= counter.latest_next(); };
  const auto certain = std::ranges::find_if(marks, is_certain);
  const Mark& mark = certain != marks.end() ? *certain : marks.front();
  const State::Use* use = mark.use;
  if (use == nullptr && !target.uses().empty()) use = &target.uses(0);
  TableFindings& table = findings.tables[use != nullptr ? use->table() : ""];
  v1::Sequence& lagging = table.sequences.emplace_back();
  lagging.set_name(target.name());
  if (use != nullptr) lagging.set_column(use->column());
  lagging.set_next(
      counter.TextAt(is_certain(mark) ? counter.latest_next() : counter.earliest_next()));
  lagging.set_used(counter.TextAt(mark.most));
  lagging.set_is_behind_source(mark.use == nullptr);
  lagging.set_is_uncertain(!is_certain(mark));
  if (is_certain(mark)) return;
  table.AddDoubt(Fail(Reason::kAmbiguousValue,
                      "the server does not show how much of the cache of sequence {} is used, so "
                      "it may give a value again; `reckon repair --sequences` moves it clear",
                      target.name()));
}

void NoteObstacle(Role role, const State& sequence, CatalogFindings& findings) {
  if (sequence.obstacle().empty()) return;
  findings.tables[TableOf(sequence)].AddDoubt(
      Fail(Reason::kAccessDenied, "on the {}, {}", NameOf(role), sequence.obstacle()));
}

bool HasKeys(const State& sequence) {
  return std::ranges::any_of(sequence.uses(), &State::Use::has_furthest_key);
}

// At the end of its range, a sequence that cycles is past every key and about to go back.
void NoteWrap(const State& target, CatalogFindings& findings) {
  const Counter counter(target);
  if (!target.cycles() || !HasKeys(target) || counter.latest_next() <= counter.Of(target.last()))
    return;
  findings.tables[TableOf(target)].AddDoubt(
      Fail(Reason::kAmbiguousValue,
           "sequence {} is at the end of its range and will start again, so it may give a key that "
           "is in use; set it by hand with ALTER SEQUENCE",
           target.name()));
}

// Whether the catalog may lack sequences that the user cannot see.
bool NoteHidden(Role role, const v1::Catalog& catalog, CatalogFindings& findings) {
  const auto hidden =
      std::ranges::find(catalog.hidden(), kind::kSequence, &v1::HiddenDefinitions::kind);
  if (hidden == catalog.hidden().end()) return false;
  findings.tables[""].AddDoubt(
      Fail(Reason::kAccessDenied, "on the {}, {}", NameOf(role), hidden->why()));
  return true;
}

void ReportMissing(const State& source, CatalogFindings& findings) {
  const Counter counter(source);
  v1::Sequence& missing = findings.tables[TableOf(source)].sequences.emplace_back();
  missing.set_name(source.name());
  if (!source.uses().empty()) missing.set_column(source.uses(0).column());
  if (source.obstacle().empty())
    missing.set_used(counter.TextAt(counter.latest_next() - counter.step()));
  missing.set_is_behind_source(true);
}

}  // namespace

void CompareSequences(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings) {
  const Partners partners(source);
  std::set<const State*> paired;
  std::set<std::string> unjudged;
  for (const State& sequence : target.sequences()) {
    const State* const partner = partners.Of(sequence);
    NoteObstacle(kTarget, sequence, findings);
    NoteWrap(sequence, findings);
    if (partner != nullptr) {
      paired.insert(partner);
      NoteObstacle(kSource, *partner, findings);
    }
    const bool has_yardstick = partner != nullptr
                                   ? !partner->cycles() && CountAlike(*partner, sequence)
                                   : HasKeys(sequence);
    if (const std::vector<Mark> marks = MarksAhead(sequence, partner); !marks.empty()) {
      ReportLag(sequence, marks, findings);
    } else if (!has_yardstick) {
      unjudged.insert(sequence.name());
    }
  }
  // Another engine has other ways to fill a column, or no sequences at all.
  const bool is_alike = source.dialect() == target.dialect();
  if (is_alike) NoteHidden(kSource, source, findings);
  const bool must_have_all = is_alike && !NoteHidden(kTarget, target, findings);
  for (const State& sequence : source.sequences()) {
    if (paired.contains(&sequence)) continue;
    if (must_have_all) {
      ReportMissing(sequence, findings);
    } else {
      unjudged.insert(sequence.name());
    }
  }
  if (!unjudged.empty())
    findings.not_compared.push_back(NameSome("the positions of sequences", unjudged));
}

std::vector<SequenceGoal> FindSequenceGoals(const v1::Catalog& source, const v1::Catalog& target) {
  const Partners partners(source);
  std::vector<SequenceGoal> goals;
  for (const State& sequence : target.sequences()) {
    const Counter counter(sequence);
    const Distance step = counter.step();
    std::optional<SequenceGoal> goal;
    for (const Mark& mark : MarksAhead(sequence, partners.Of(sequence))) {
      // Afterwards the server again hides whether it has a cache, so the mark has to be clear of
      // one.
      const Distance clear = mark.most + step * sequence.cache_steps();
      const Distance value = counter.latest_next() + (clear - counter.latest_next()) / step * step;
      // To pass a key at the end of the range, such as a sentinel, would use the sequence up.
      if (value + step > counter.end() || (goal && counter.Of(goal->past) >= mark.most)) continue;
      goal = {&sequence, counter.ValueAt(mark.most), counter.ValueAt(value)};
    }
    if (goal) goals.push_back(*goal);
  }
  return goals;
}

}  // namespace reckon
