#include "scaling/health/replica_note.h"

#include <span>

#include "common/formats/json_text.h"
#include "k8s/codec.h"

namespace autoscaler::scaling {
namespace {

constexpr std::size_t max_depth = 5;
constexpr std::size_t max_text_bytes = 300;

json::Object encode_job(const UnmatchedJob& each) {
  json::Array labels;
  for (const github::Label& label : each.job.labels) {
    labels.emplace_back(printable(label.str(), max_text_bytes));
  }
  return {{"id", each.job.id.value()},
          {"owner", each.job.repository.owner.str()},
          {"repository", each.job.repository.name.str()},
          {"labels", labels},
          {"since", format_timestamp(each.since)},
          {"reason", printable(each.reason, max_text_bytes)}};
}

UnmatchedJob decode_job(json::Value each) {
  github::Job job{.id = github::JobId(each["id"].integer().value_or(0)),
                  .repository = {github::Owner(printable(each["owner"].text())),
                                 github::RepositoryName(printable(each["repository"].text()))}};
  for (const json::Value label : each["labels"].items()) {
    job.labels.emplace_back(label.text());
  }
  return {job, k8s::decode_time(each["since"]).value_or(Timestamp()), each["reason"].text()};
}

}  // namespace

std::string encode_note(const ReplicaNote& note) {
  json::Array unmatched;
  for (const UnmatchedJob& each :
       std::span(note.unmatched).first(std::min(note.unmatched.size(), ReplicaNote::max_jobs))) {
    unmatched.emplace_back(encode_job(each));
  }
  json::Array started;
  for (const github::JobId job : note.started) {
    started.emplace_back(job.value());
  }
  return json::Text(json::Object{{"until", format_timestamp(note.until)},
                                 {"refusedDeliveries", note.refused_deliveries},
                                 {"unmatched", unmatched},
                                 {"started", started}})
      .str();
}

ReplicaNote decode_note(std::string_view text) {
  const auto document = json::Document::parse(text, max_depth);
  const json::Value root = document ? document->root() : json::Value();
  ReplicaNote note{.until = k8s::decode_time(root["until"]).value_or(Timestamp()),
                   .refused_deliveries = printable(root["refusedDeliveries"].text())};
  for (const json::Value each : root["unmatched"].items()) {
    note.unmatched.push_back(decode_job(each));
  }
  for (const json::Value job : root["started"].items()) {
    note.started.emplace(job.integer().value_or(0));
  }
  return note;
}

}  // namespace autoscaler::scaling
