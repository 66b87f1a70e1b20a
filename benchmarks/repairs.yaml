# Commits of at most four changed lines whose subject speaks of a fix, in random order: the first 40 whose fault the
# files decide. They are model-labelled from the diff alone, before chartlint was run on them.
Diaoul+home-ops:
  "ee5e27c61b": a dependency that does not exist
Zariel+home-ops:
  "3a15c9b567": a boolean for a string
  "a272bb78ac": a target namespace that does not exist
axeII+home-ops:
  "75b46c77ed": values that name a controller or Service that they lack
  "f4289b6a94": an API that its Flux does not serve
  "0a9da6432c": a Secret's key
  "69032c7af9": an IngressClass that does not exist
carpenike+k8s-gitops:
  "ac4b7f0a51": an API that its Flux does not serve
  "72c57b6b56": a Secret's key
  "18d34538fe": an API that its Flux does not serve
  "688a9c35ff": a wrong path in a kustomization
  "5886cd4dee": a Kustomization's path
gavinmcfall+home-ops:
  "b8af6fdf99": a dependency that does not exist
  "67d6393e98": a dependency that does not exist
  "b1941434ea": a dependency that does not exist
  "1f37075801": a dependency that does not exist
  "5073fd1a66": an image with `:` before its digest
  "0b778a47f1": a source that does not exist
  "b731cdf4dc": a dependency that does not exist
  "3cbfcc2757": a source that does not exist
  "dbf34eee3d": a source that does not exist
  "7de3fc5b26": a Kustomization's path
  "2586a7638b": a wrong path in a kustomization
  "9aaa63b322": a Kustomization's path
  "7bfb843fad": a wrong path in a kustomization
  "f78a9f9bb3": a dependency that does not exist
  "41e6ee4359": a PVC's name
  "003bb22853": a quote in a host name
  "a8fc4d69c2": a cluster address that no Service has
jokajak+home-ops:
  "89b48a02ae": values that name a controller or Service that they lack
  "2052a3c718": a source that does not exist
martinohmann+home-ops:
  "168a07dab7": a Secret that no kustomization lists
  "2fc81e5c3c": a dependency that does not exist
  "4ab71f0a48": a dependency that does not exist
rafaribe+home-ops:
  "75fc9fdadb": a wrong path in a kustomization
  "7308c9a50b": a wrong path in a kustomization
  "efdb87f48f": a dependency that does not exist
  "b5d5cd95b7": a Secret's name
  "44d11941ac": a backup of a database that does not exist
tvories+k8s-gitops:
  "c83557e85c": values that name a controller or Service that they lack
