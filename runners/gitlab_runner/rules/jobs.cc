#include "runners/gitlab_runner/rules/jobs.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace autoscaler::runners::gitlab_runner {
namespace {

using Verdict = scaling::TagSearch::Verdict;

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

// Versions differ in how much of a token they show, and a pod's name keeps only some of its
// characters.
TokenMark mark_from(std::string_view start) {
  constexpr std::size_t length = 5;
  std::string text = to_lower(start);
  std::erase_if(text, std::not_fn(is_alphanumeric));
  return TokenMark(text.substr(0, length));
}

std::string trimmed(std::string text) {
  text.erase(0, text.find_first_not_of("-_."));
  return text.erase(text.find_last_not_of("-_.") + 1);
}

}  // namespace

std::string label_for(const EntryName& entry) {
  std::string text;
  for (const char c : entry.str()) {
    // It counts characters, and these bytes only continue one.
    if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80U) {
      text += is_alphanumeric(c) || c == '-' || c == '.' ? c : '_';
    }
  }
  return trimmed(trimmed(text).substr(0, k8s::max_label_length));
}

TokenMark mark_of(const Secret& token) {
  std::string_view text = token.reveal();
  for (const std::string_view prefix : {"glrt-", "glrtr-", "t1_", "t2_", "t3_"}) {
    text.remove_prefix(text.starts_with(prefix) ? prefix.size() : 0);
  }
  return mark_from(text);
}

TokenMark mark_in(const k8s::ObjectName& pod) {
  constexpr std::string_view prefix = "runner-";
  const std::string& name = pod.str();
  const auto end = name.find("-project-", prefix.size());
  return name.starts_with(prefix) && end != std::string::npos
             ? mark_from(name.substr(prefix.size(), end - prefix.size()))
             : TokenMark();
}

bool looks_like_its_job(const Pool& pool, const JobPod& pod) {
  return std::ranges::any_of(pool.entries, [&](const Entry& entry) {
    return entry.job_namespace == pod.key.ns &&
           (pod.entry.empty() || pod.entry == label_for(entry.name));
  });
}

const JobPod* job_of(const Retired& retired, const Records& records, std::span<const JobPod> jobs,
                     Timestamp reloaded) {
  std::set<TokenMark> of_others;
  for (const auto& [entry, runner] : records.runners) {
    of_others.insert(mark_of(runner.token));
  }
  of_others.erase(TokenMark());
  // A job may be older than the runner's last token.
  const auto found = std::ranges::find_if(jobs, [&](const JobPod& pod) {
    return pod.mark == mark_of(retired.runner.token) ||
           (pod.created <= reloaded && !of_others.contains(pod.mark) &&
            (pod.entry.empty() || pod.entry == label_for(retired.entry)));
  });
  return found != jobs.end() ? &*found : nullptr;
}

scaling::TagSearch::Candidate match(const Pool& pool, const Entry& entry,
                                    const std::vector<std::string>& tags) {
  scaling::TagSearch::Candidate candidate{pool.id(), entry.name.str(), Verdict::refused};
  if (pool.deleting) {
    candidate.reason = "it is being deleted";
    return candidate;
  }
  if (!entry.options) {
    candidate.verdict = Verdict::unknown;
    candidate.reason = "it brings its own token, so only GitLab knows its tags";
    return candidate;
  }
  const gitlab::Options& options = *entry.options;
  // GitLab splits an item at its commas, and minds letter case.
  const std::vector<std::string> own = split(join(options.tag_list, ","), ',');
  std::ranges::copy_if(tags, std::back_inserter(candidate.missing_tags),
                       [&](const std::string& tag) { return std::ranges::count(own, tag) == 0; });
  if (!candidate.missing_tags.empty()) {
    candidate.reason = fmt::format("it lacks {}; it has {}", join(candidate.missing_tags, ", "),
                                   own.empty() ? "no tags" : join(own, ", "));
  } else if (tags.empty() && options.run_untagged == false) {
    candidate.reason = "it takes no job without tags";
  } else if (options.paused == true) {
    candidate.reason = "it is paused";
  } else {
    candidate.verdict = Verdict::eligible;
    candidate.reason = tags.empty() ? "it takes jobs without tags" : "it has every tag";
    if (const auto id = options.runner_type == "group_type" ? options.group_id : options.project_id;
        id && options.runner_type != "instance_type") {
      candidate.reason +=
          fmt::format("; it serves the {} {}",
                      options.runner_type.substr(0, options.runner_type.find('_')), *id);
    }
    candidate.reason += options.access_level == "ref_protected" ? "; only for protected refs" : "";
  }
  return candidate;
}

}  // namespace autoscaler::runners::gitlab_runner
