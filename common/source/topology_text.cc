#include "common/source/topology_text.h"

#include <fmt/format.h>

namespace reckon {

using From = Inflow::From;

std::string DescribeInflow(From from, Role role) {
  switch (from) {
    case From::kNothing:
      return "is fed by no replication";
    case From::kOtherSide:
      return "replicates the " + NameOf(Other(role));
    case From::kCommonUpstream:
      return "replicates the same server as the " + NameOf(Other(role));
    case From::kThirdParty:
      return "replicates another server";
    case From::kHidden:
      break;
  }
  return "does not show whether it is a replica";
}

std::string DescribeRelation(const Relation& relation) {
  const From source = relation[kSource].from;
  const From target = relation[kTarget].from;
  if (relation.has_pushed_copy && target == From::kNothing && source == From::kNothing)
    return "one side is a pushed copy, which may trail the other";
  if (source == target && source == From::kNothing) return "neither side is a replica";
  if (source == target && source == From::kOtherSide) return "each side replicates the other";
  if (source == target && source == From::kCommonUpstream)
    return "both sides replicate the same server";
  std::string text = "the target " + DescribeInflow(target, kTarget);
  if (relation[kTarget].is_presumed) text += " but has GTIDs in common with the source";
  if (source != From::kNothing) text += ", and the source " + DescribeInflow(source, kSource);
  if (relation.may_be_swapped && target == From::kNothing)
    text += " and may be downstream of the target";
  return text;
}

std::string DescribeMissingGrant(const Inflow& inflow, std::string_view server) {
  if (inflow.missing_grant.empty()) return "";
  return fmt::format("; to see the replication of {}, run there: {}", server,
                     inflow.missing_grant.substr(0, inflow.missing_grant.rfind(';')));
}

std::string DescribeMissingGrants(const Relation& relation) {
  return DescribeMissingGrant(relation[kTarget], "the target") +
         DescribeMissingGrant(relation[kSource], "the source");
}

std::string DescribeUnknownLag(const Relation& relation) {
  return DescribeRelation(relation) +
         ", and no position shows which writes are still on their way; give --heartbeat or "
         "--wait-cmd, or --settle with a time that the lag never exceeds" +
         DescribeMissingGrants(relation);
}

}  // namespace reckon
