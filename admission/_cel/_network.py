"""Kubernetes' functions on URLs, IP addresses and CIDRs."""

import functools
import ipaddress
import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface, ip_network

from admission._cel._errors import EvaluationError
from admission._cel._library import function, succeeds
from admission._cel._urls import read_url

_parts = functools.partial(read_url, as_request=False)


@function("url(string) -> URL")
def _url(text: str) -> str:
    try:
        scheme = read_url(text).scheme
        _parts(text)
    except ValueError as error:
        raise EvaluationError(f"URL parse error during conversion from string: {error}") from None
    return scheme + text[len(scheme) :]


function("isURL(string) -> bool")(succeeds(read_url))
function("URL getScheme() -> string")(lambda url: _parts(url).scheme)
function("URL getHost() -> string")(lambda url: _parts(url).host)
function("URL getHostname() -> string")(lambda url: _parts(url).host_and_port[0])
function("URL getPort() -> string")(lambda url: _parts(url).host_and_port[1])
function("URL getEscapedPath() -> string")(lambda url: _parts(url).escaped_path)
function("URL getQuery() -> map<string,list<string>>")(lambda url: _parts(url).parameters)


def _address(text: str) -> IPv4Address | IPv6Address:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        raise EvaluationError("IP Address parse error during conversion from string") from None
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise EvaluationError("an IP address may not have a zone, or be an IPv4-mapped IPv6 address")
    return address


def _is_link_local_multicast(text: str) -> bool:
    packed = ip_address(text).packed
    return packed[:3] == b"\xe0\0\0" if len(packed) == 4 else packed[0] == 0xFF and packed[1] & 15 == 2


def _is_global_unicast(text: str) -> bool:
    ip = ip_address(text)
    return not (ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local or text == "255.255.255.255")


function("ip(string) -> IP")(lambda text: str(_address(text)))
function("isIP(string) -> bool")(succeeds(_address))
function("ip.isCanonical(string) -> bool")(lambda text: str(_address(text)) == text)
function("IP family() -> int")(lambda ip: ip_address(ip).version)
function("IP isUnspecified() -> bool")(lambda ip: ip_address(ip).is_unspecified)
function("IP isLoopback() -> bool")(lambda ip: ip_address(ip).is_loopback)
function("IP isLinkLocalUnicast() -> bool")(lambda ip: ip_address(ip).is_link_local)
function("IP isLinkLocalMulticast() -> bool")(_is_link_local_multicast)
function("IP isGlobalUnicast() -> bool")(_is_global_unicast)
function("@string(IP) -> string", "@string(CIDR) -> string")(str)


@function("cidr(string) -> CIDR")
def _cidr(text: str) -> str:
    address, _, length = text.rpartition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length) or int(length) > _address(address).max_prefixlen:
        raise EvaluationError("network address parse error during conversion from string")
    return f"{_address(address)}/{length}"


@function("CIDR containsIP(string) -> bool", "CIDR containsIP(IP) -> bool")
def _contains_ip(cidr: str, ip: str) -> bool:
    return _address(ip) in ip_network(cidr, strict=False)


@function("CIDR containsCIDR(string) -> bool", "CIDR containsCIDR(CIDR) -> bool")
def _contains_cidr(cidr: str, other: str) -> bool:
    outer, inner = ip_network(cidr, strict=False), ip_network(_cidr(other), strict=False)
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen


function("isCIDR(string) -> bool")(succeeds(_cidr))
function("CIDR ip() -> IP")(lambda cidr: str(ip_interface(cidr).ip))
function("CIDR masked() -> CIDR")(lambda cidr: str(ip_interface(cidr).network))
function("CIDR prefixLength() -> int")(lambda cidr: ip_interface(cidr).network.prefixlen)
