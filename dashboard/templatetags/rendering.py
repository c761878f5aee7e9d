"""dashboard.rendering, for templates."""

from django import template

from dashboard import rendering

register = template.Library()
register.simple_tag(rendering.highlight)
register.simple_tag(rendering.diff)
register.simple_tag(rendering.markdown)
register.filter(rendering.visible)
