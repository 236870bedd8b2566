#include "server/store/epoch.h"

#include "common/base/random.h"
#include "common/base/status.h"
#include "server/store/cell_budget.h"

namespace reckon {
namespace {

template <typename Message>
absl::StatusOr<Message> ReadMessage(const View& view, const RecordKey& key) {
  ASSIGN_OR_RETURN(const std::string bytes, view.Get(key));
  if (Message message; !bytes.empty() && message.ParseFromString(bytes)) return message;
  return view.volume()->NoteDamage(
      Fail(Reason::kInconsistentState, "the stored state lacks one of its records"));
}

// The checkpoint may have cells for which there is no longer room.
absl::StatusOr<Summaries> Replay(const View& view, const v1::Head& head, bool keep_cells) {
  ASSIGN_OR_RETURN(const std::string checkpoint, view.Get(RecordKey::Summaries()));
  Summaries summaries = Summaries::Parse(checkpoint).value_or(Summaries());
  if (!keep_cells) summaries.cells = nullptr;
  std::string history;
  for (uint64_t generation = std::max(head.checkpoint(), head.summarized()) + 1;
       generation <= head.generation(); ++generation) {
    ASSIGN_OR_RETURN(const auto step,
                     ReadMessage<v1::HistoryStep>(view, RecordKey::History(generation)));
    summaries.Stamp(SplitTransitions(step.transitions()),
                    {generation, absl::FromUnixMicros(step.applied_unix_micros())});
    history += step.transitions();
  }
  // Changes to sums can be applied in any order, and so all at once.
  std::vector<Transition> transitions = SplitTransitions(history);
  std::ranges::sort(transitions, {}, &Transition::token);
  summaries = summaries.With(transitions);
  if (BytesOf(summaries.tree.digest()) == head.digest()) return summaries;
  return view.volume()->NoteDamage(
      Fail(Reason::kInconsistentState, "the stored summaries do not add up to the stored digest"));
}

// Stands in for summaries that cannot be read. It equals no table's, and any read contradicts it.
Summaries Unknown() {
  const Element element{0, {Random<uint64_t>(), Random<uint64_t>()}};
  return {MerkleTree().With(std::array{MerkleTree::LeafChange{0, Digest::Of(element)}})};
}

// Gathers entries, whose bytes RocksDB holds only until its next step.
class EntryBatch {
 public:
  explicit EntryBatch(EntryVisitor visit) : visit_(visit) {}

  absl::Status Add(Token token, std::string_view bodies) {
    if (bytes_.size() + bodies.size() > kBytes) RETURN_IF_ERROR(Flush());
    // It never grows while entries point into it.
    if (bytes_.size() == 0) bytes_.Room(std::max(kBytes, bodies.size()));
    bytes_.Raw(bodies);
    ForEachEntry(token, bytes_.view().substr(bytes_.size() - bodies.size()),
                 [this](const Entry& entry) { entries_.push_back(entry); });
    return absl::OkStatus();
  }

  absl::Status Flush() {
    absl::Status visited = visit_(entries_);
    entries_.clear();
    bytes_.Clear();
    return visited;
  }

 private:
  static constexpr size_t kBytes = 12 << 10;

  EntryVisitor visit_;
  ByteWriter bytes_;
  std::vector<Entry> entries_;
};

absl::Status ReadEntries(const View& view, TokenRange range, EntryVisitor visit) {
  EntryBatch batch(visit);
  RETURN_IF_ERROR(view.Scan(
      range, [&](Token token, std::string_view bodies) { return batch.Add(token, bodies); }));
  return batch.Flush();
}

}  // namespace

Boundary BoundaryOf(const v1::Mark& mark, uint64_t generation) {
  return {absl::FromUnixMicros(mark.as_of_unix_micros()), mark.position(), generation,
          mark.has_watermark() ? std::optional(mark.watermark()) : std::nullopt};
}

absl::StatusOr<EpochPtr> Epoch::Load(const std::shared_ptr<Volume>& volume) {
  const View view(volume);

  ASSIGN_OR_RETURN(auto head, ReadMessage<v1::Head>(view, RecordKey::Head()));
  // Summaries that fail leave the volume damaged. Its index may still be whole.
  Summaries summaries = Replay(view, head, CellBudget::HasRoomFor(head.rows())).value_or(Unknown());
  return std::make_shared<Epoch>(volume, std::move(head), std::move(summaries));
}

Epoch::Generation::Generation(std::shared_ptr<Volume> volume, v1::Head written)
    : view(std::move(volume)),
      head(std::move(written)),
      boundary(BoundaryOf(head.mark(), head.generation())) {}

Epoch::Epoch(std::shared_ptr<Volume> volume, v1::Head head, std::optional<TreeRoot> root)
    : generation_(std::make_shared<Generation>(std::move(volume), std::move(head))) {
  absl::MutexLock lock(&generation_->mutex);
  generation_->root = root;
}

Epoch::Epoch(std::shared_ptr<Volume> volume, v1::Head head, Summaries summaries)
    : Epoch(std::move(volume), std::move(head), TreeRoot::Of(summaries.tree)) {
  if (summaries.cells != nullptr || summaries.tree.depth() > MerkleTree::kMinDepth)
    generation_->summaries = std::move(summaries);
}

EpochPtr Epoch::Lend() const { return EpochPtr(new Epoch(generation_)); }

absl::StatusOr<Summaries> Epoch::ReadSummaries() const {
  return is_small() ? Replay(view(), head(), /*keep_cells=*/false) : *generation_->summaries;
}

const Summaries& Epoch::Loaded() const {
  if (!is_small()) return *generation_->summaries;
  absl::call_once(loading_, [this] { loaded_ = ReadSummaries().value_or(Unknown()); });
  return *loaded_;
}

TreeRoot Epoch::root() const {
  absl::MutexLock lock(&generation_->mutex);
  std::optional<TreeRoot>& root = generation_->root;
  if (!root) root = TreeRoot::Of(ReadSummaries().value_or(Unknown()).tree);
  return *root;
}

KeptCells Epoch::kept_cells() const { return is_small() ? nullptr : generation_->summaries->cells; }

absl::Status Epoch::Read(TokenRange range, EntryVisitor visit) const {
  const int bits = tree().leaf_bits();
  Prefix leaf = Prefix::Of(range.first, bits);
  Digest found;
  // Checks each leaf before this one that lies wholly within the range.
  const auto advance_to = [&](uint64_t next) {
    for (; leaf.value < next; ++leaf.value, found = {}) {
      const TokenRange covered = leaf.range();
      if (covered.first < range.first || covered.last > range.last ||
          found == tree().DigestOf(leaf))
        continue;
      const uint32_t bucket = BucketOf(covered.first);
      return volume()->NoteDamage(
          Fail(Reason::kInconsistentState,
               "the stored index disagrees with the summary of bucket {}", bucket),
          bucket);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ReadEntries(view(), range, [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      const uint32_t place = Prefix::Of(entry.element.token, bits).value;
      if (place != leaf.value) RETURN_IF_ERROR(advance_to(place));
      found += Digest::Of(entry.element);
    }
    return visit(entries);
  }));
  return advance_to(uint64_t{Prefix::Of(range.last, bits).value} + 1);
}

absl::Status Epoch::Find(std::span<const Token> tokens, EntryVisitor visit) const {
  if (tokens.empty()) return absl::OkStatus();
  // A lookup costs about as much as reading past this many entries.
  constexpr double kEntriesPerLookup = 25;
  const double share = static_cast<double>(tokens.back() - tokens.front()) / 0x1p64;
  const bool dense =
      share * static_cast<double>(rows()) < kEntriesPerLookup * static_cast<double>(tokens.size());
  EntryBatch batch(visit);
  const auto add = [&](Token token, std::string_view bodies) { return batch.Add(token, bodies); };
  const auto add_if_wanted = [&](Token token, std::string_view bodies) {
    while (tokens.front() < token) tokens = tokens.subspan(1);
    return tokens.front() == token ? add(token, bodies) : absl::OkStatus();
  };
  RETURN_IF_ERROR(dense ? view().Scan({tokens.front(), tokens.back()}, add_if_wanted)
                        : view().LookUp(tokens, add));
  return batch.Flush();
}

void Epoch::Doubt() const {
  std::vector<Cell> cells(kept_cells() == nullptr ? 0 : kKeptCells);
  std::vector<Element> elements;
  const absl::Status read = Read({}, [&](std::span<const Entry> entries) {
    elements.resize(entries.size());
    std::ranges::transform(entries, elements.begin(), &Entry::element);
    AddToCells(elements, cells);
    return absl::OkStatus();
  });
  if (!read.ok() || cells.empty() || cells == *kept_cells()) return;
  volume()
      ->NoteDamage(Fail(Reason::kInconsistentState, "the kept cells disagree with the index"))
      .IgnoreError();
}

absl::StatusOr<v1::HistoryStep> Epoch::StepTo(uint64_t generation) const {
  return ReadMessage<v1::HistoryStep>(view(), RecordKey::History(generation));
}

absl::StatusOr<Summaries> Epoch::Resummarize(bool with_cells) const {
  SummaryBuilder builder(MerkleTree::DepthFor(rows()), with_cells);
  RETURN_IF_ERROR(ReadEntries(view(), {}, [&](std::span<const Entry> entries) {
    builder.Add(entries);
    return absl::OkStatus();
  }));
  Summaries summaries = builder.Finish(*ReadSummaries().value_or(Summaries()).stamps);
  if (BytesOf(summaries.tree.digest()) == head().digest()) return summaries;
  return volume()->NoteDamage(
      Fail(Reason::kInconsistentState, "the stored index does not add up to the stored digest"));
}

}  // namespace reckon
