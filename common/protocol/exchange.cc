#include "common/protocol/exchange.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/units.h"
#include "common/protocol/detail_step.h"
#include "common/protocol/header.h"
#include "common/protocol/iblt_step.h"
#include "common/protocol/limits.h"

namespace reckon {

absl::Status Exchange::Open(Side::ProgressVisitor on_progress) {
  NoteStep(Step::kHeader);
  const absl::Time start = SteadyNow();
  RETURN_IF_ERROR(ExchangeHeaders());
  // The sides scan at once but are heard in turn. Until then, the target counts as equally large.
  ASSIGN_OR_RETURN(source_root_,
                   AwaitRoot(sides_.source, sides_.target, [&](uint64_t rows, uint64_t estimate) {
                     on_progress(rows, 2 * estimate);
                   }));
  ASSIGN_OR_RETURN(
      target_root_, AwaitRoot(sides_.target, sides_.source, [&](uint64_t rows, uint64_t estimate) {
        on_progress(source_root_.rows + rows, estimate == 0 ? 0 : source_root_.rows + estimate);
      }));
  sides_.effort.set_build_seconds(absl::ToDoubleSeconds(SteadyNow() - start));
  sides_.effort.set_merkle_nodes(1);
  Charge(NameOf(Step::kHeader));
  return absl::OkStatus();
}

absl::Status Exchange::Align(uint64_t offset) {
  v1::ExchangeRequest request;
  request.mutable_align()->set_offset(offset);
  ++sides_.round_trips;
  RETURN_IF_ERROR(sides_.target.Ask(request));
  ASSIGN_OR_RETURN(target_root_,
                   AwaitRoot(sides_.target, sides_.source, [](uint64_t, uint64_t) {}));
  Charge(NameOf(Step::kHeader));
  return absl::OkStatus();
}

absl::StatusOr<Root> Exchange::AwaitRoot(Side& side, Side& other,
                                         Side::ProgressVisitor on_progress) {
  // A side that is not ready reports four times a second.
  constexpr int kReportsPerRenewal = 40;
  v1::ExchangeRequest renew;
  renew.mutable_renew();
  uint64_t reports = 0;
  absl::StatusOr<Root> root = side.ReadRoot([&](uint64_t rows, uint64_t estimate) {
    if (++reports % kReportsPerRenewal == 0) other.Ask(renew).IgnoreError();
    on_progress(rows, estimate);
  });
  if (!root.ok() || root->digest.count <= kMaxElements) return root;
  return Fail(Reason::kLimitExceeded, "{} has more than {} rows, the most that can be compared",
              side.shards().front().name(), FormatCount(kMaxElements));
}

void Exchange::Doubt() {
  v1::ExchangeRequest request;
  request.mutable_doubt();
  if (sides_.Ask(request).ok()) sides_.EndAnswers().IgnoreError();
}

absl::Status Exchange::ExchangeHeaders() {
  v1::ExchangeRequest request;
  v1::Open& open = *request.mutable_open();
  open.set_min_version(kMinProtocolVersion);
  open.set_max_version(kMaxProtocolVersion);
  open.set_dataset(options_.dataset);
  open.set_table(options_.table);
  const Freshness& freshness = options_.freshness;
  open.set_max_age_micros(absl::ToInt64Microseconds(freshness.max_age));
  if (freshness.at) open.set_at(*freshness.at);
  open.set_timeout_micros(absl::ToInt64Microseconds(freshness.timeout));
  open.set_call(freshness.call);
  open.set_by_key(freshness.by_key);
  if (options_.terms != Terms()) {
    open.mutable_terms()->set_between_files(options_.terms.between_files);
    open.mutable_terms()->set_ignore_newer(options_.terms.ignore_newer);
  }
  ++sides_.round_trips;
  RETURN_IF_ERROR(sides_.source.Ask(request));
  ASSIGN_OR_RETURN(*open.mutable_source(), sides_.source.ReadHeader());
  ASSIGN_OR_RETURN(schema_, SchemaOf(open.source()));
  RETURN_IF_ERROR(sides_.target.Ask(request));
  ASSIGN_OR_RETURN(const v1::Header target, sides_.target.ReadHeader());
  RETURN_IF_ERROR(CheckHeaders(open.source(), target));
  for (const Side* side : {&sides_.source, &sides_.target}) {
    if (open.has_terms()) RETURN_IF_ERROR(side->CheckRevision("a cut-off or two files"));
  }
  conversions_ = ConversionsIn(open.source(), "source");
  std::ranges::move(ConversionsIn(target, "target"), std::back_inserter(conversions_));
  // Equal rows on two shards would have to be one element.
  if (schema_.key.empty() && sides_.source.shards().size() + sides_.target.shards().size() > 2) {
    return Fail(Reason::kIncompatible,
                "a sharded table needs a key, and this one has none; declare one with `key`");
  }
  return CheckDistinctDaemons(sides_.source.headers(), sides_.target.headers());
}

absl::Status Exchange::FindSuspects(SuspectVisitor visit) {
  const bool digests_agree = source_root_.digest == target_root_.digest;
  const bool hashes_agree =
      !source_root_.hash || !target_root_.hash || source_root_.hash == target_root_.hash;
  if (digests_agree && hashes_agree && !options_.strategy && !options_.strong) {
    return absl::OkStatus();
  }
  needs_detail_ = digests_agree && !hashes_agree;

  Narrow(0);
  RETURN_IF_ERROR(Keep(0, source_root_.digest, target_root_.digest));
  situation_.leaf_bits =
      std::min(source_root_.tree_depth, target_root_.tree_depth) * MerkleTree::kLevelBits;
  situation_.kept_cells = std::min(source_root_.kept_cells, target_root_.kept_cells);
  situation_.round_trip = std::max(sides_.source.round_trip(), sides_.target.round_trip());
  if (situation_.kept_cells > 0) {
    situation_.estimate = EstimateDifference(source_root_.counts, target_root_.counts);
  }

  if (options_.strong) RETURN_IF_ERROR(Take(Step::kBuckets, visit));
  while (scope_.size() > 0) {
    const Step step = needs_detail_ ? Step::kDetail : NextStep(situation_, options_.strategy);
    RETURN_IF_ERROR(Take(step, visit));
  }
  const bool adds_up = explained_ == source_root_.digest - target_root_.digest;
  if (!adds_up || sides_.contradicted) Doubt();
  if (adds_up) return absl::OkStatus();
  return Fail(Reason::kInconsistentState,
              "the differing rows do not add up to the difference of the digests, so one side's "
              "index disagrees with its summaries");
}

void Exchange::NoteStep(Step step) {
  if (step == Step::kEstimate) step = Step::kIblt;
  if (std::ranges::count(steps_, step) == 0) steps_.push_back(step);
}

void Exchange::ForgetOtherTraffic() {
  other_bytes_ = sides_.metered_bytes();
  for (const v1::StepCost& cost : costs_) other_bytes_ -= cost.bytes();
}

void Exchange::Charge(std::string_view step) {
  auto cost = std::ranges::find(costs_, step, &v1::StepCost::step);
  if (cost == costs_.end()) cost = costs_.emplace(costs_.end());
  cost->set_step(std::string(step));
  uint64_t other_bytes = 0;
  uint32_t other_trips = 0;
  for (const v1::StepCost& other : costs_) {
    if (&other == &*cost) continue;
    other_bytes += other.bytes();
    other_trips += other.round_trips();
  }
  cost->set_bytes(bytes() - other_bytes);
  cost->set_round_trips(round_trips() - other_trips);
}

absl::Status Exchange::Take(Step step, SuspectVisitor visit) {
  NoteStep(step);
  const absl::Cleanup charge = [&] { Charge(NameOf(step)); };
  const auto count = [&](const Suspect& suspect) {
    if (++suspects_ <= claimed_elements()) return visit(suspect);
    return Fail(Reason::kProtocolError, "one side sent more keys than it holds");
  };
  const auto fetch_keys = [&](std::vector<Token> tokens) -> absl::Status {
    Charge(NameOf(step));
    ASSIGN_OR_RETURN(const Digest explained, KeyStep(sides_, schema_, std::move(tokens), count));
    Charge("keys");
    explained_ += explained;
    return absl::OkStatus();
  };
  if (step == Step::kMerkle) return Descend();
  if (step == Step::kBuckets) return CompareBuckets();
  if (step == Step::kEstimate) {
    ASSIGN_OR_RETURN(situation_.estimate, EstimateStep(sides_, scope_));
  } else if (step == Step::kIblt) {
    // No more elements can differ than both sides hold, whatever their counts claim.
    const double estimate = std::min(
        std::max(situation_.estimate.value_or(0), static_cast<double>(situation_.min_differences)),
        2 * static_cast<double>(situation_.elements));
    ASSIGN_OR_RETURN(scope_, IbltStep(sides_, scope_, estimate, situation_.kept_cells, fetch_keys));
    needs_detail_ = true;
    sides_.effort.set_iblt_fell_back(scope_.size() > 0);
  } else {
    return DetailStep(sides_, std::exchange(scope_, {}), situation_.elements, fetch_keys);
  }
  return absl::OkStatus();
}

absl::Status Exchange::Descend() {
  v1::ExchangeRequest request;
  scope_.Serialize(*request.mutable_digests()->mutable_parents());
  RETURN_IF_ERROR(sides_.Ask(request));
  const Scope children = scope_.Refined(MerkleTree::kLevelBits);
  Narrow(children.bits);
  sides_.effort.set_merkle_nodes(sides_.effort.merkle_nodes() + children.size());
  for (const uint32_t child : children.prefixes) {
    ASSIGN_OR_RETURN(const Digest source, sides_.source.ReadSum<Digest>());
    ASSIGN_OR_RETURN(const Digest target, sides_.target.ReadSum<Digest>());
    if (source != target) RETURN_IF_ERROR(Keep(child, source, target));
  }
  return sides_.EndAnswers();
}

absl::Status Exchange::CompareBuckets() {
  v1::ExchangeRequest request;
  request.mutable_buckets()->set_strong(options_.strong);
  RETURN_IF_ERROR(sides_.Ask(request));
  Narrow(kBucketBits);
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
    ASSIGN_OR_RETURN(const Bucket source, sides_.source.ReadBucket(options_.strong));
    ASSIGN_OR_RETURN(const Bucket target, sides_.target.ReadBucket(options_.strong));
    // Shards have no strong hash in common, so there only detail can stand in for one.
    const bool strong_mismatch =
        options_.strong && (!source.strong_hash || source.strong_hash != target.strong_hash);
    if (strong_mismatch || source.digest != target.digest)
      RETURN_IF_ERROR(Keep(bucket, source.digest, target.digest));
    needs_detail_ = needs_detail_ || strong_mismatch;
  }
  return sides_.EndAnswers();
}

void Exchange::Narrow(int bits) {
  scope_ = {.bits = bits};
  situation_.bits = bits;
  situation_.ranges = situation_.elements = situation_.min_differences = 0;
}

absl::Status Exchange::Keep(uint32_t prefix, const Digest& source, const Digest& target) {
  const auto [fewer, more] = std::minmax(source.count, target.count);
  if (more > claimed_elements() - situation_.elements)
    return Fail(Reason::kProtocolError, "one side's ranges hold more elements than its root");
  scope_.prefixes.push_back(prefix);
  ++situation_.ranges;
  situation_.elements += more;
  // Where the counts agree and the digests do not, each side has an element that the other lacks.
  if (source != target) situation_.min_differences += more > fewer ? more - fewer : 2;
  return absl::OkStatus();
}

}  // namespace reckon
