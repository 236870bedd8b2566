#pragma once

#include <memory>
#include <stop_token>

#include "reckon/v1/peer.pb.h"
#include "server/dataset/dataset.h"

namespace reckon {

// Opens a table for a peer that repairs its own copy from it, as `open.for_repair()` asks. The
// replica only reads, by key, and shows nothing that the dataset's config does not share. `dataset`
// must outlive it.
absl::StatusOr<std::unique_ptr<Replica>> OpenRepairSource(Dataset& dataset, const v1::Open& open,
                                                          std::stop_token stop);

}  // namespace reckon
