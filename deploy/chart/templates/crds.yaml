{{- $evryfs := include "autoscaler.serves" (list . "evryfs") }}
{{- range $folder, $wanted := dict
    "definitions" (or (include "autoscaler.makesRunners" .) (and $evryfs (include "autoscaler.isLegacy" .)))
    "definitions/scale-sets" (include "autoscaler.serves" (list . "scale-sets"))
    "definitions/evryfs" $evryfs
    "definitions/gitlab" (include "autoscaler.serves" (list . "gitlab")) }}
{{- if and $.Values.installCRDs $wanted }}
{{- range $path, $_ := $.Files.Glob (print $folder "/*.yaml") }}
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
