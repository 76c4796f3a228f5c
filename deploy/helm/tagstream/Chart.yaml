apiVersion: v2
name: tagstream
description: Tags a Q&A site's questions as they are asked
type: application
version: 0.2.0
appVersion: 0.2.0
# For the trainer's podFailurePolicy.
kubeVersion: ">=1.26.0-0"
