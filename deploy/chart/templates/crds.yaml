{{- $evryfs := include "autoscaler.serves" (list . "evryfs") }}
{{- $legacy := or (include "autoscaler.makesRunners" .) (and $evryfs (include "autoscaler.isLegacy" .)) }}
{{- $sets := include "autoscaler.serves" (list . "scale-sets") }}
{{- $gitlab := include "autoscaler.serves" (list . "gitlab") }}
{{- range $files, $wanted := dict
    "definitions/*.yaml" $legacy
    "definitions/runnerbudgets.yaml" (and (or $sets $evryfs $gitlab) (not $legacy) (not .Values.watchNamespace))
    "definitions/scale-sets/*.yaml" $sets
    "definitions/evryfs/*.yaml" $evryfs
    "definitions/gitlab/*.yaml" $gitlab }}
{{- if and $.Values.installCRDs $wanted }}
{{- range $path, $_ := $.Files.Glob $files }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if include "autoscaler.mayInstall" (list $ $crd) }}
{{- /* Deleting a CRD deletes every pool, and kills every job. */}}
{{- $_ := set $crd.metadata "annotations" (include "autoscaler.keep" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
