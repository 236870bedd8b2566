#include "server/store/rewind.h"

#include "common/base/status.h"

namespace reckon {
namespace {

void Restore(Token token, const Rewound::Undone& undone, std::vector<Entry>& out) {
  ForEachEntry(token, undone.then, [&](const Entry& entry) { out.push_back(entry); });
}

}  // namespace

void Rewound::Undo(const Transition& transition, Overlay& overlay) {
  const auto [place, added] = overlay.try_emplace(transition.token);
  if (added) place->second.now = transition.after;
  place->second.then = transition.before;
}

Rewound::Rewound(const EpochPtr& epoch, Overlay overlay, Boundary boundary)
    : epoch_(epoch->Lend()), overlay_(std::move(overlay)), boundary_(std::move(boundary)) {
  if (overlay_.empty()) return;
  std::vector<Transition> backwards;
  for (const auto& [token, undone] : overlay_)
    backwards.push_back({token, undone.now, undone.then});
  undone_ = Summaries{.tree = epoch_->tree(), .cells = epoch_->kept_cells()}.With(backwards);
}

absl::Status Rewound::Read(TokenRange range, EntryVisitor visit) const {
  std::vector<Entry> restored;
  for (auto next = overlay_.lower_bound(range.first);
       next != overlay_.end() && next->first <= range.last; ++next) {
    Restore(next->first, next->second, restored);
  }
  return Merge([&](EntryVisitor take) { return epoch_->Read(range, take); }, restored, visit);
}

absl::Status Rewound::Find(std::span<const Token> tokens, EntryVisitor visit) const {
  std::vector<Entry> restored;
  for (const Token token : tokens) {
    if (const auto found = overlay_.find(token); found != overlay_.end())
      Restore(token, found->second, restored);
  }
  return Merge([&](EntryVisitor take) { return epoch_->Find(tokens, take); }, restored, visit);
}

absl::Status Rewound::Merge(Reader read, std::span<const Entry> restored,
                            EntryVisitor visit) const {
  std::vector<Entry> merged;
  RETURN_IF_ERROR(read([&](std::span<const Entry> entries) {
    if (entries.empty()) return absl::OkStatus();
    merged.clear();
    auto undone = overlay_.lower_bound(entries.front().element.token);
    for (const Entry& entry : entries) {
      const Token token = entry.element.token;
      for (; !restored.empty() && restored.front().element.token < token;
           restored = restored.subspan(1)) {
        merged.push_back(restored.front());
      }
      while (undone != overlay_.end() && undone->first < token) ++undone;
      if (undone == overlay_.end() || undone->first != token) merged.push_back(entry);
    }
    return visit(merged);
  }));
  return visit(restored);
}

absl::StatusOr<std::shared_ptr<const Snapshot>> RewindToWatermark(const EpochPtr& epoch,
                                                                  uint64_t watermark) {
  v1::Mark mark = epoch->head().mark();
  uint64_t generation = epoch->head().generation();
  Rewound::Overlay overlay;
  for (; mark.watermark() > watermark; --generation) {
    if (generation == epoch->head().history_start()) {
      return Fail(Reason::kBoundaryGone,
                  "watermark {} is too old; the oldest that can be shown is {}", watermark,
                  mark.watermark());
    }
    ASSIGN_OR_RETURN(const v1::HistoryStep step, epoch->StepTo(generation));
    if (step.before().watermark() < watermark || !step.before().has_watermark()) {
      return Fail(Reason::kBoundaryGone,
                  "no batch ended at watermark {}; the nearest are {} and {}", watermark,
                  step.before().watermark(), mark.watermark());
    }
    std::vector<Transition> transitions = SplitTransitions(step.transitions());
    std::ranges::reverse(transitions);
    for (const Transition& transition : transitions) Rewound::Undo(transition, overlay);
    mark = step.before();
  }
  if (generation == epoch->head().generation()) return epoch;
  return std::make_shared<Rewound>(epoch, std::move(overlay), BoundaryOf(mark, generation));
}

absl::StatusOr<std::optional<v1::Mark>> MarkAtWatermark(const Epoch& epoch, uint64_t watermark) {
  const v1::Head& head = epoch.head();
  if (head.mark().watermark() <= watermark) return head.mark();
  // Watermarks ascend, and each step holds the mark of the generation before it.
  std::optional<v1::Mark> found;
  for (uint64_t low = head.history_start(), high = head.generation(); low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    ASSIGN_OR_RETURN(const v1::HistoryStep step, epoch.StepTo(middle + 1));
    if (step.before().watermark() > watermark) {
      high = middle;
    } else {
      found = step.before();
      low = middle + 1;
    }
  }
  return found;
}

}  // namespace reckon
