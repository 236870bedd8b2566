#include "common/protocol/iblt_step.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "common/base/clock.h"
#include "common/protocol/limits.h"

namespace reckon {
namespace {

// With a difference in each, this many ranges tell the rest to within a few percent.
constexpr size_t kSampleRanges = 256;
// A longer table falls out of the CPU's cache, so each of kParts token ranges then gets its own.
constexpr uint64_t kMaxCellsInCache = 16'384;
constexpr size_t kParts = kMaxPartsPerRequest;
// Cells grow by half, and then double twice: enough for an estimate six times too low.
constexpr int kMaxExtensions = 3;

// One IBLT, over a part of the scope.
struct Part {
  Scope scope;
  uint32_t wanted_cells = 0;
  // The source's less the target's, so far.
  std::vector<Cell> cells;
  Digest digest;
  bool decoded = false;
  // More cells would not help.
  bool hopeless = false;

  bool pending() const { return !decoded && !hopeless; }
};

std::vector<Part> PlanParts(const Scope& scope, double estimate, uint32_t kept_cells) {
  const uint64_t cells = CellsFor(estimate);
  if (cells <= kMaxCellsInCache || (scope.is_whole() && cells <= kept_cells)) {
    return {{.scope = scope, .wanted_cells = static_cast<uint32_t>(cells)}};
  }
  std::vector<Part> parts;
  for (Scope& part : scope.Split(kParts)) {
    const double share = std::ldexp(static_cast<double>(part.size()), scope.bits - part.bits) /
                         static_cast<double>(scope.size());
    const uint64_t wanted = CellsFor(estimate * share);
    parts.push_back({.scope = std::move(part),
                     .wanted_cells = static_cast<uint32_t>(std::min<uint64_t>(wanted, kMaxCells)),
                     .hopeless = wanted > kMaxCells});
  }
  return parts;
}

Digest DigestOf(const SetDifference& difference) {
  Digest digest;
  for (const Element& element : difference.only_left) digest += Digest::Of(element);
  for (const Element& element : difference.only_right) digest -= Digest::Of(element);
  return digest;
}

// Adds what the part holds to `found`, if it decodes.
void TryDecode(Part& part, SetDifference& found, v1::Effort& effort) {
  const absl::Time start = SteadyNow();
  const std::optional<SetDifference> difference = Decode(part.cells);
  effort.set_decode_seconds(effort.decode_seconds() + absl::ToDoubleSeconds(SteadyNow() - start));
  effort.set_iblt_decodes(effort.iblt_decodes() + 1);
  if (!difference) return effort.set_iblt_failures(effort.iblt_failures() + 1);
  // Cells that missed a write decode cleanly, and wrongly. Only the digests show it.
  part.decoded = DigestOf(*difference) == part.digest;
  part.hopeless = !part.decoded;
  if (!part.decoded) return effort.set_iblt_failures(effort.iblt_failures() + 1);
  std::ranges::copy(difference->only_left, std::back_inserter(found.only_left));
  std::ranges::copy(difference->only_right, std::back_inserter(found.only_right));
}

absl::Status ReadPart(SidePair& sides, Part& part) {
  const size_t count = part.wanted_cells - part.cells.size();
  ASSIGN_OR_RETURN(const Digest source_digest, sides.source.ReadSum<Digest>());
  ASSIGN_OR_RETURN(const Digest target_digest, sides.target.ReadSum<Digest>());
  part.digest = source_digest - target_digest;
  ASSIGN_OR_RETURN(std::vector<Cell> cells, sides.source.ReadCells(count));
  ASSIGN_OR_RETURN(const std::vector<Cell> target_cells, sides.target.ReadCells(count));
  for (size_t i = 0; i < count; ++i) part.cells.push_back(cells[i] -= target_cells[i]);
  return absl::OkStatus();
}

// Fetches the cells that the pending parts lack, in one round, and decodes what it can.
absl::Status FetchAndDecode(SidePair& sides, std::span<Part> parts, SetDifference& found) {
  v1::ExchangeRequest request;
  uint64_t total = 0;
  for (Part& part : parts) {
    if (!part.pending()) continue;
    const auto count = static_cast<uint32_t>(part.wanted_cells - part.cells.size());
    part.hopeless = part.wanted_cells > kMaxCells || total + count > kMaxCells;
    if (part.hopeless) continue;
    total += count;
    v1::GetCells::Part& asked = *request.mutable_cells()->add_parts();
    part.scope.Serialize(*asked.mutable_scope());
    asked.set_first(static_cast<uint32_t>(part.cells.size()));
    asked.set_count(count);
  }
  if (total == 0) return absl::OkStatus();
  RETURN_IF_ERROR(sides.Ask(request));
  for (Part& part : parts) {
    if (!part.pending()) continue;
    RETURN_IF_ERROR(ReadPart(sides, part));
    TryDecode(part, found, sides.effort);
    sides.contradicted = sides.contradicted || part.hopeless;
  }
  return sides.EndAnswers();
}

absl::Status DecodeParts(SidePair& sides, std::span<Part> parts, SetDifference& found) {
  for (int extensions = 0; extensions <= kMaxExtensions; ++extensions) {
    RETURN_IF_ERROR(FetchAndDecode(sides, parts, found));
    for (Part& part : parts) part.wanted_cells += part.wanted_cells / (extensions == 0 ? 2 : 1);
  }
  return absl::OkStatus();
}

// The kept cells cover every token, and cost no reading. Less all that has been found, they may
// decode what is left.
absl::StatusOr<bool> DecodeRemainder(SidePair& sides, uint32_t kept_cells, SetDifference& found) {
  Part whole{.scope = Scope::Whole(), .wanted_cells = kept_cells};
  v1::ExchangeRequest request;
  v1::GetCells::Part& asked = *request.mutable_cells()->add_parts();
  whole.scope.Serialize(*asked.mutable_scope());
  asked.set_count(kept_cells);
  RETURN_IF_ERROR(sides.Ask(request));
  RETURN_IF_ERROR(ReadPart(sides, whole));
  RETURN_IF_ERROR(sides.EndAnswers());
  RemoveFromCells(found.only_left, whole.cells);
  AddToCells(found.only_right, whole.cells);
  whole.digest -= DigestOf(found);
  TryDecode(whole, found, sides.effort);
  return whole.decoded;
}

// Decodes all of the parts, and leaves as many as it can to the kept cells.
absl::Status DecodeSparingly(SidePair& sides, std::span<Part> parts, double estimate,
                             uint32_t kept_cells, SetDifference& found) {
  // With the estimator's margin, as in CellsFor().
  constexpr double kCellsPerElement = 1.56;
  const double capacity = kept_cells / kCellsPerElement;
  const auto spared = std::min(
      parts.size(), static_cast<size_t>(capacity / estimate * static_cast<double>(parts.size())));
  const std::span<Part> read = parts.first(parts.size() - spared);
  RETURN_IF_ERROR(DecodeParts(sides, read, found));
  if (spared == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool decoded, DecodeRemainder(sides, kept_cells, found));
  if (!decoded) return DecodeParts(sides, parts.last(spared), found);
  for (Part& part : parts) part.decoded = true;
  return absl::OkStatus();
}

// The leading parts whose cells fit one request, which also bounds the memory in use.
std::span<Part> FirstBatch(std::span<Part> parts) {
  size_t count = 1;
  for (uint64_t cells = parts.front().wanted_cells; count < parts.size(); ++count) {
    if ((cells += parts[count].wanted_cells) > kMaxCells) break;
  }
  return parts.first(count);
}

}  // namespace

absl::StatusOr<double> EstimateStep(SidePair& sides, const Scope& scope) {
  Scope sample = scope;
  sample.prefixes.resize(std::min(scope.size(), kSampleRanges));
  v1::ExchangeRequest request;
  sample.Serialize(*request.mutable_counts()->mutable_scope());
  RETURN_IF_ERROR(sides.Ask(request));
  ASSIGN_OR_RETURN(const CellCounts source, sides.source.ReadSum<CellCounts>());
  ASSIGN_OR_RETURN(const CellCounts target, sides.target.ReadSum<CellCounts>());
  RETURN_IF_ERROR(sides.EndAnswers());
  return EstimateDifference(source, target) * static_cast<double>(scope.size()) /
         static_cast<double>(sample.size());
}

absl::StatusOr<Scope> IbltStep(SidePair& sides, const Scope& scope, double estimate,
                               uint32_t kept_cells, TokenVisitor visit) {
  std::vector<Part> parts = PlanParts(scope, estimate, kept_cells);
  Scope undecoded{.bits = parts.front().scope.bits};
  for (std::span<Part> rest = parts; !rest.empty();) {
    const std::span<Part> batch = FirstBatch(rest);
    rest = rest.subspan(batch.size());
    SetDifference found;
    const bool covers_all = parts.size() > 1 && batch.size() == parts.size() && scope.is_whole();
    RETURN_IF_ERROR(covers_all ? DecodeSparingly(sides, batch, estimate, kept_cells, found)
                               : DecodeParts(sides, batch, found));
    std::vector<Token> tokens;
    for (const auto* elements : {&found.only_left, &found.only_right}) {
      for (const Element& element : *elements) tokens.push_back(element.token);
    }
    for (Part& part : batch) {
      part.cells = std::vector<Cell>();
      if (part.decoded) continue;
      std::ranges::copy(part.scope.prefixes, std::back_inserter(undecoded.prefixes));
    }
    RETURN_IF_ERROR(visit(std::move(tokens)));
  }
  return undecoded;
}

}  // namespace reckon
