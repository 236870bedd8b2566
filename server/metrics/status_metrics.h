#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>

#include "reckon/v1/admin.pb.h"

namespace reckon {

// The metrics that a node's status holds, read afresh at each scrape.
std::shared_ptr<prometheus::Collectable> MetricsOfStatus(
    std::function<v1::GetStatusResponse()> status);

}  // namespace reckon
