"""Where Swift's derivatives, which are closures over tangent values, meet those of core IR."""
