#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/index/tape.h"
#include "common/report/report_row.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// Receives a comparison's progress, rows and summaries. A failure means that nobody is listening.
using EventSink = std::function<absl::Status(const v1::ReconcileResponse&)>;

// The summary of a comparison that could not begin. `table` is empty if not even that is known.
v1::Summary IncompleteSummary(std::string_view table, std::string_view peer,
                              const absl::Status& failure);

void MakeIncomplete(const absl::Status& cause, v1::Summary& summary);

v1::ReconcileResponse ToEvent(v1::Summary summary);
v1::ReconcileResponse ProgressEvent(const std::string& table, const std::string& peer,
                                    v1::Progress::Phase phase, uint64_t done, uint64_t total);

// Events that have to wait do so on a tape, within the memory budget.
absl::Status HoldEvent(const v1::ReconcileResponse& event, Tape& tape);
absl::Status ReplayEvents(const Tape& tape,
                          absl::FunctionRef<absl::Status(v1::ReconcileResponse&)> visit);

void CountRows(v1::Change change, uint64_t rows, v1::Summary& summary);
uint64_t DifferingRows(const v1::Summary& summary);

// As reports spell them. A verdict that this version does not know is "incomplete".
std::string_view NameOf(v1::Verdict verdict);
std::string_view NameOf(v1::Change change);
std::string NameOf(v1::Job::State state);
std::string_view NameOf(v1::TableStatus::State state);

}  // namespace reckon
